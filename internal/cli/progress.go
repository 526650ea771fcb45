package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Progress shows on stderr how a wait is going: one redrawn line on a
// terminal, and one plain line per change of state in a pipe. Any goroutine
// may use it, and a nil Progress shows nothing.
type Progress struct {
	console *console
	live    bool
	began   time.Time

	// The console's lock guards the rest.
	state       string
	done, total int
	drawn       bool
	finished    bool
}

// Progress starts showing progress. Call Done before printing the result.
func (a *App) Progress() *Progress {
	c := a.console
	p := &Progress{console: c, live: c.errTerminal && os.Getenv("TERM") != "dumb", began: time.Now()}
	c.mu.Lock()
	previous := c.bar
	c.bar = p
	c.mu.Unlock()
	previous.Done()
	if p.live {
		go p.animate()
	}
	return p
}

// Update sets the state, a whole phrase such as "train: 3/4 pods ready". A
// total above 0 adds a bar on a terminal. Keep clocks out of the state, or a
// pipe gets a line for every tick.
func (p *Progress) Update(done, total int, state string) {
	if p == nil {
		return
	}
	state = text.Line(state)
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	if !p.live && !p.finished && state != p.state {
		_, _ = fmt.Fprintln(p.console.err, state)
	}
	p.done, p.total, p.state = done, total, state
}

// Count is Update for bulk work. The state moves in tenths, so that a pipe gets
// at most ten lines however many items there are.
func (p *Progress) Count(done, total int, verb string) {
	if p == nil || total <= 0 {
		return
	}
	if p.live || done == total || done*10/total != (done-1)*10/total {
		p.Update(done, total, fmt.Sprintf("%s %d/%d", verb, done, total))
	}
}

// Done removes the bar. It may be called more than once.
func (p *Progress) Done() {
	if p == nil {
		return
	}
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	p.finished = true
	p.erase()
}

func (p *Progress) animate() {
	for range time.Tick(100 * time.Millisecond) {
		if finished := p.draw(); finished {
			return
		}
	}
}

func (p *Progress) draw() (finished bool) {
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	if p.finished || p.state == "" {
		return p.finished
	}
	line := fmt.Sprintf("%s (%s)", p.state, text.Duration(time.Since(p.began).Truncate(time.Second)))
	if p.total > 0 {
		line = bar(p.done, p.total) + line
	}
	// A line that wraps could not be erased.
	_, _ = io.WriteString(p.console.err, eraseLine+text.Truncate(line, terminalWidth(p.console.err)-1))
	p.drawn = true
	return false
}

// bar is drawn afresh each time, since the count may fall and the total may change.
func bar(done, total int) string {
	b := progressbar.NewOptions(total,
		progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(20),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetRenderBlankState(true))
	_ = b.Set(min(max(done, 0), total))
	return strings.Trim(b.String(), "\r ") + " "
}

const eraseLine = "\r\x1b[K"

// erase needs the console's lock.
func (p *Progress) erase() {
	if p != nil && p.drawn {
		_, _ = io.WriteString(p.console.err, eraseLine)
		p.drawn = false
	}
}
