package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Confirm asks a question on stderr, after the caller has shown its plan. It
// returns nil to go ahead: at once if yes (--yes) is set, never without a terminal.
func (a *App) Confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !a.console.inTerminal || !a.console.errTerminal {
		return errors.New("nothing was changed: there is no terminal to ask on; pass --yes to go ahead")
	}
	a.console.bar.Done()
	_, _ = fmt.Fprintf(a.Err, "%s [y/N] ", text.Line(question))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.In).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		_, _ = fmt.Fprintln(a.Err)
		return fmt.Errorf("nothing was changed: %w", ctx.Err())
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("declined; nothing was changed")
		}
		return nil
	}
}
