package mock

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const followInterval = 50 * time.Millisecond

// logLine is one line of a log, without its line break.
type logLine struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
	// typed marks the output of an attached shell. It may show the environment, so it is never stored.
	typed bool
}

// logState is the part of a log that no longer follows from the script alone.
type logState struct {
	// Earlier lines come first. The script's log goes on after its first Skip lines.
	Earlier []logLine `json:"earlier,omitempty"`
	Skip    int       `json:"skip,omitempty"`
	// From stands for the container's start in the script's timing, once that has changed.
	From time.Time `json:"from,omitzero"`
}

func (b *backend) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	a, err := b.find(id)
	if err != nil {
		return err
	}
	next := 0
	if opts.Tail != nil {
		next = max(len(a.logBy(time.Now()))-*opts.Tail, 0)
	}
	return b.copyLog(ctx, a, next, opts, w, nil)
}

// copyLog writes the log from line number next on. Once enough is closed, it follows no further.
func (b *backend) copyLog(ctx context.Context, a attempt, next int, opts provider.LogOptions, w io.Writer,
	enough <-chan struct{},
) (err error) {
	for {
		now := time.Now()
		for lines := a.logBy(now); next < len(lines); next++ {
			if err := writeLine(w, lines[next], opts); err != nil {
				return err
			}
		}
		if !opts.Follow || a.status(now).State == provider.Exited {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-enough:
			opts.Follow = false
		case <-time.After(followInterval):
		}
		// The log of a removed container just ends. One that an outage cuts short must not look whole.
		if a, err = b.find(a.ID); errors.Is(err, provider.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// logBy returns what the attempt has written by t.
func (a *attempt) logBy(t time.Time) []logLine {
	scripted := a.scriptedBy(t)
	return slices.Concat(a.Log.Earlier, scripted[min(a.Log.Skip, len(scripted)):])
}

func (a *attempt) scriptedBy(t time.Time) []logLine {
	if end, _, _ := a.end(); !end.IsZero() && end.Before(t) {
		t = end
	}
	if !a.startedBy(t) {
		return nil
	}
	var lines []logLine
	at := cmp.Or(a.Log.From, a.StartAt)
	for line := range strings.Lines(a.Script.Log) {
		if at.After(t) {
			break
		}
		lines = append(lines, logLine{At: at, Text: strings.TrimSuffix(line, "\n")})
		at = at.Add(a.Script.LogInterval)
	}
	return lines
}

// switchLog goes on with the log of s. Where that begins with the lines that
// the old one has written, those are not repeated.
func (a *attempt) switchLog(s script, now time.Time) {
	written, same := a.scriptedBy(now), 0
	for line := range strings.Lines(s.Log) {
		if same == len(written) || strings.TrimSuffix(line, "\n") != written[same].Text {
			break
		}
		same++
	}
	a.Log = logState{Earlier: a.logBy(now), Skip: same, From: now.Add(-time.Duration(same) * s.LogInterval)}
}

// print adds a shell's output to the log.
func (a *attempt) print(output string, now time.Time) {
	a.Log.Earlier, a.Log.Skip = a.logBy(now), len(a.scriptedBy(now))
	for line := range strings.Lines(output) {
		a.Log.Earlier = append(a.Log.Earlier, logLine{At: now, Text: strings.TrimSuffix(line, "\n"), typed: true})
	}
}

func writeLine(w io.Writer, line logLine, opts provider.LogOptions) error {
	if line.At.Before(opts.Since) {
		return nil
	}
	text := line.Text + "\n"
	if opts.Timestamps {
		text = line.At.UTC().Format("2006-01-02T15:04:05.000000000Z07:00") + " " + text
	}
	_, err := io.WriteString(w, text)
	return err
}
