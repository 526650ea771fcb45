package crilog

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	first  = "2026-01-02T15:04:05.1Z"
	second = "2026-01-02T16:04:06.123456789+01:00"
)

var decodeCases = []struct {
	name      string
	decoder   decoder
	log, want string
}{
	{name: "both streams", log: first + " stdout F a  b \n" + second + " stderr F c\r\n", want: "a  b \nc\r\n"},
	{name: "empty line", log: first + " stdout F \n", want: "\n"},
	{name: "long line", log: first + " stdout P a\n" + second + " stdout F b\n", want: "ab\n"},
	{name: "no final newline", log: first + " stdout P a\n", want: "a"},
	{name: "further tags", log: first + " stdout P:x a\n" + first + " stdout F:y b\n", want: "ab\n"},
	{name: "text like a header", log: first + " stdout F " + first + " stdout P a\n", want: first + " stdout P a\n"},
	{name: "header still being written", log: first + " stdout F a\n" + first + " std", want: "a\n"},
	{name: "damaged records", log: "junk\n\n1 stdout F a\n" + first + " stdout F b\n", want: "junk\n\n1 stdout F a\nb\n"},
	{name: "endless header", log: strings.Repeat("x", 300) + "\n", want: strings.Repeat("x", 300) + "\n"},
	{
		name: "one timestamp for a long line", decoder: decoder{timestamps: true},
		log:  first + " stdout P a\n" + second + " stdout F b\n" + second + " stdout F c\n",
		want: "2026-01-02T15:04:05.100000000Z ab\n" + second + " c\n",
	},
	{
		name: "since keeps lines whole", decoder: decoder{since: time.Date(2026, 1, 2, 15, 4, 6, 0, time.UTC)},
		log: first + " stdout P a\n" + second + " stdout F b\n" + second + " stdout F c\n", want: "c\n",
	},
	{
		name: "skip counts lines, not records", decoder: decoder{skip: 1},
		log: first + " stdout P a\n" + first + " stdout F b\n" + first + " stdout F c\n", want: "c\n",
	},
}

func TestDecode(t *testing.T) {
	for _, c := range decodeCases {
		t.Run(c.name, func(t *testing.T) {
			if got := c.decoder.decode(nil, []byte(c.log)); string(got) != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// FuzzDecode checks that any file decodes the same however it is cut into reads, in bounded memory.
func FuzzDecode(f *testing.F) {
	for _, c := range decodeCases {
		f.Add([]byte(c.log), uint8(0), uint8(c.decoder.skip), c.decoder.timestamps)
	}
	f.Fuzz(func(t *testing.T, log []byte, readSize, skip uint8, timestamps bool) {
		whole := decoder{skip: int(skip), timestamps: timestamps}
		pieces := whole
		want := whole.decode(nil, log)
		var got []byte
		for piece := range slices.Chunk(log, int(readSize)+1) {
			got = pieces.decode(got, piece)
			if len(pieces.header) > maxHeader {
				t.Fatalf("the decoder holds %d bytes", len(pieces.header))
			}
		}
		if !bytes.Equal(got, want) || pieces.lines != whole.lines {
			t.Errorf("in pieces: %q (%d lines); at once: %q (%d lines)", got, pieces.lines, want, whole.lines)
		}
	})
}

// FuzzRoundTrip checks that any output comes back byte for byte from the records a runtime makes of it.
func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("a b\n\n\x00\xff\r\n"+first+" stdout F x\nno newline"), uint8(3))
	f.Fuzz(func(t *testing.T, output []byte, recordSize uint8) {
		var log []byte
		for line := range bytes.Lines(output) {
			for piece := range slices.Chunk(line, int(recordSize)+1) {
				tag := " stdout P "
				text, full := bytes.CutSuffix(piece, []byte{'\n'})
				if full {
					tag = " stdout F "
				}
				log = slices.Concat(log, []byte(second+tag), text, []byte{'\n'})
			}
		}
		if got := new(decoder).decode(nil, log); !bytes.Equal(got, output) {
			t.Errorf("got %q, want %q", got, output)
		}
	})
}
