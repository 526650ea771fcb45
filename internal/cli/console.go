package cli

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
)

// console serialises writes to the two streams and keeps them clear of the progress bar.
type console struct {
	out, err                             io.Writer
	inTerminal, outTerminal, errTerminal bool

	mu  sync.Mutex
	bar *Progress
	// outErr is the first failure to write a result; onOutErr is told of it.
	outErr   error
	onOutErr func()
}

func newConsole(in io.Reader, out, err io.Writer) *console {
	return &console{
		out: out, err: err, onOutErr: func() {},
		inTerminal: isTerminal(in), outTerminal: isTerminal(out), errTerminal: isTerminal(err),
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func terminalWidth(stream io.Writer) int {
	if file, ok := stream.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 100
}

// writerFunc is handed out by pointer, since comparing two funcs in interfaces panics.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (c *console) stdout() io.Writer {
	return new(writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.outTerminal {
			c.bar.erase()
		}
		n, err := c.out.Write(p)
		if err != nil && c.outErr == nil {
			c.outErr = err
			c.onOutErr()
		}
		return n, err
	}))
}

func (c *console) stderr() io.Writer {
	return new(writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bar.erase()
		return c.err.Write(p)
	}))
}

func (c *console) stdoutError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outErr
}

// Width is the width of the terminal on stdout, or 100 for a pipe.
func (a *App) Width() int { return terminalWidth(a.console.out) }

// WrapWidth is the width of the terminal on stdout, or 0 for a pipe, whose lines are never wrapped.
func (a *App) WrapWidth() int {
	if !a.console.outTerminal {
		return 0
	}
	return a.Width()
}

// Colors paints text for stdout. Escape text from the cluster before painting it.
func (a *App) Colors() Colors { return Colors(printers.AllowsColorOutput(a.console.out)) }

// ErrColors paints text for stderr.
func (a *App) ErrColors() Colors { return Colors(printers.AllowsColorOutput(a.console.err)) }

// Colors paints text if its stream is a terminal that wants colour. The zero value does not.
type Colors bool

// Warn is yellow.
func (c Colors) Warn(s string) string { return c.paint("33", s) }

// Bold is for headings.
func (c Colors) Bold(s string) string { return c.paint("1", s) }

// Dim is for labels and asides.
func (c Colors) Dim(s string) string { return c.paint("2", s) }

// Outcome paints s green, yellow or red, by the exit code that it stands for.
func (c Colors) Outcome(code Code, s string) string {
	switch code {
	case OK:
		return c.paint("32", s)
	case TimedOut, NoVerdict:
		return c.Warn(s)
	default:
		return c.paint("31", s)
	}
}

func (c Colors) paint(style, s string) string {
	if !c || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}
