// Package crilog reads the log files that a CRI runtime writes. Each record is one line,
//
//	2026-01-02T15:04:05.999999999Z stdout F text
//
// where the tag P in place of F says that the container's line goes on in a later record.
package crilog

import (
	"bytes"
	"time"
)

const (
	// maxHeader bounds the time, stream and tags of a record, and with them the decoder's memory.
	maxHeader = 128
	// timeFormat is the kubelet's: RFC 3339 with a fixed width.
	timeFormat = "2006-01-02T15:04:05.000000000Z07:00"
)

// decoder turns records into the container's output. It takes its input in pieces of any size,
// since the runtime may be halfway through a record.
type decoder struct {
	skip       int // lines still to leave out
	since      time.Time
	timestamps bool

	// lines counts the lines that have begun.
	lines int

	header  []byte
	inText  bool // the record's header has been read
	partial bool // the record's line goes on in a later record
	inLine  bool
	hidden  bool // the line is left out
}

// decode appends the output that input stands for to out.
func (d *decoder) decode(out, input []byte) []byte {
	for len(input) > 0 {
		if !d.inText {
			out, input = d.readHeader(out, input)
			continue
		}
		text, rest, ended := bytes.Cut(input, []byte{'\n'})
		out, input = d.emit(out, text), rest
		if ended {
			d.inText, d.inLine = false, d.partial
			if !d.partial {
				out = d.emit(out, []byte{'\n'})
			}
		}
	}
	return out
}

// readHeader consumes input up to the third space of a record. A damaged record, as a full disk
// leaves behind, is shown as it is rather than lost.
func (d *decoder) readHeader(out, input []byte) (_, rest []byte) {
	spaces := bytes.Count(d.header, []byte{' '})
	end := 0
	for end < len(input) && spaces < 3 && input[end] != '\n' && len(d.header)+end < maxHeader {
		if input[end] == ' ' {
			spaces++
		}
		end++
	}
	d.header = append(d.header, input[:end]...)
	if spaces < 3 && end == len(input) {
		return out, nil
	}
	at, partial, ok := parseHeader(d.header)
	d.inText, d.partial = true, partial
	if !d.inLine {
		out = d.beginLine(out, at)
	}
	if !ok {
		out = d.emit(out, d.header)
	}
	d.header = d.header[:0]
	return out, input[end:]
}

func parseHeader(header []byte) (at time.Time, partial, ok bool) {
	stamp, rest, _ := bytes.Cut(header, []byte{' '})
	stream, rest, _ := bytes.Cut(rest, []byte{' '})
	tags, _, complete := bytes.Cut(rest, []byte{' '})
	if !complete || (string(stream) != "stdout" && string(stream) != "stderr") || at.UnmarshalText(stamp) != nil {
		return time.Time{}, false, false
	}
	tag, _, _ := bytes.Cut(tags, []byte{':'})
	return at, string(tag) == "P", true
}

func (d *decoder) beginLine(out []byte, at time.Time) []byte {
	d.lines++
	d.inLine = true
	d.hidden = d.lines <= d.skip || at.Before(d.since)
	if d.timestamps && !d.hidden && !at.IsZero() {
		out = append(at.AppendFormat(out, timeFormat), ' ')
	}
	return out
}

func (d *decoder) emit(out, text []byte) []byte {
	if d.hidden {
		return out
	}
	return append(out, text...)
}
