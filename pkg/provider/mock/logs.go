package mock

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const followInterval = 50 * time.Millisecond

func (b *backend) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	a, err := b.find(id)
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(a.Script.Log))
	next := 0
	if opts.Tail != nil {
		next = max(a.linesBy(time.Now(), len(lines))-*opts.Tail, 0)
	}
	for {
		now := time.Now()
		for written := a.linesBy(now, len(lines)); next < written; next++ {
			if err := writeLine(w, lines[next], a.lineTime(next), opts); err != nil {
				return err
			}
		}
		if !opts.Follow || a.status(now).State == provider.Exited {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
		if a, err = b.find(id); err != nil {
			return nil //nolint:nilerr // the log of a removed container just ends
		}
	}
}

func (a *attempt) lineTime(i int) time.Time {
	return a.StartAt.Add(time.Duration(i) * a.Script.LogInterval)
}

// linesBy returns how many of total lines the attempt has written by t.
func (a *attempt) linesBy(t time.Time, total int) int {
	if end, _, _ := a.end(); !end.IsZero() && end.Before(t) {
		t = end
	}
	switch {
	case !a.startedBy(t):
		return 0
	case a.Script.LogInterval == 0:
		return total
	default:
		return min(total, int(t.Sub(a.StartAt)/a.Script.LogInterval)+1)
	}
}

func writeLine(w io.Writer, line string, at time.Time, opts provider.LogOptions) error {
	if at.Before(opts.Since) {
		return nil
	}
	line = strings.TrimSuffix(line, "\n") + "\n"
	if opts.Timestamps {
		line = at.UTC().Format("2006-01-02T15:04:05.000000000Z07:00") + " " + line
	}
	_, err := io.WriteString(w, line)
	return err
}
