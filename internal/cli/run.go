package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// The causes with which a command's context ends.
var (
	errInterrupted  = errors.New("interrupted")
	errTimedOut     = fmt.Errorf("timed out (%w)", context.DeadlineExceeded)
	errStdoutFailed = errors.New("stdout failed")
)

// IsTimeout reports whether a command's context ended because --timeout ran out.
func IsTimeout(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errTimedOut) }

// Main runs a plugin with the process's arguments and streams, and returns its
// exit code. The first signal ends the command's context; the second exits.
func Main(name string, newRoot func(*App) *cobra.Command) int {
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe must be a write error, not sudden death, so that clean-up runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		interrupt(errInterrupted)
		// One stop can arrive twice, from a supervisor and from its process group.
		for first := time.Now(); time.Since(first) < 100*time.Millisecond; {
			<-signals
		}
		os.Exit(int(Interrupted))
	}()

	app := NewApp(name, os.Stdin, os.Stdout, os.Stderr)
	return int(app.Execute(ctx, newRoot(app), os.Args[1:]))
}

// invocation is what Execute learns about the command that ran.
type invocation struct {
	// ctx is nil if parsing failed before any command ran.
	ctx     context.Context
	timeout time.Duration
}

// Execute runs root with args, reports any error and returns the exit code.
func (a *App) Execute(ctx context.Context, root *cobra.Command, args []string) Code {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.console.onOutErr = func() { cancel(errStdoutFailed) }

	var run invocation
	run.instrument(root)
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	a.console.bar.Done()
	if err != nil && run.ctx == nil {
		err = Usagef("%w", err)
	}

	code, message := a.conclude(ctx, run, err)
	// A command that trace ran may exit 2 for reasons of its own.
	if code == Usage && message != "" {
		message += fmt.Sprintf(" (see '%s --help')", cmd.CommandPath())
	}
	if message != "" {
		_, _ = fmt.Fprintln(a.Err, a.ErrColors().Outcome(Failed, "error:"), message)
	}
	if unfinished, ok := errors.AsType[*unfinishedError](err); ok && code != closedPipe {
		a.Infof("%s", unfinished.state)
		if !unfinished.command.IsZero() {
			a.Infof("next: %s", a.Retarget(unfinished.command))
		}
	}
	return code
}

// instrument gives every command its deadline, and makes a group refuse an
// unknown subcommand instead of printing help and exiting 0.
func (run *invocation) instrument(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		run.instrument(child)
	}
	if !cmd.Runnable() && cmd.HasSubCommands() {
		cmd.Args = unknownSubcommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	body := cmd.RunE
	if body == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run.ctx, run.timeout = cmd.Context(), timeoutOf(cmd)
		if run.timeout > 0 {
			ctx, cancel := context.WithTimeoutCause(run.ctx, run.timeout, errTimedOut)
			defer cancel()
			run.ctx = ctx
			cmd.SetContext(ctx)
		}
		return body(cmd, args)
	}
}

func unknownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], similar[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// conclude is the one place where an error becomes an exit code.
func (a *App) conclude(ctx context.Context, run invocation, err error) (Code, string) {
	if outErr := a.console.stdoutError(); outErr != nil {
		if !isClosedPipe(outErr) {
			return Failed, "cannot write the result: " + Explain(outErr)
		}
		return closedPipe, ""
	}
	exit, _ := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return OK, ""
	case errors.Is(context.Cause(ctx), errInterrupted):
		return Interrupted, "interrupted" + detail(err, context.Canceled)
	case exit != nil && exit.cause == nil:
		return exit.code, ""
	case exit != nil:
		return exit.code, Explain(err)
	case IsTimeout(run.ctx):
		message := "timed out after " + text.Duration(run.timeout)
		if a.client != nil && !a.client.Reached() {
			host := a.client.Config().Host
			return TimedOut, message + ": the server at " + host + " never answered; check the network and --context"
		}
		return TimedOut, message + detail(err, context.DeadlineExceeded)
	default:
		return Failed, Explain(err)
	}
}

// detail is what err says beyond the fact that the context ended.
func detail(err, ended error) string {
	if exit, ok := errors.AsType[*exitError](err); ok && exit.cause == nil {
		return ""
	}
	message := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		message = strings.Replace(message, request.Error(), "", 1)
	}
	message = strings.NewReplacer(errTimedOut.Error(), "", ended.Error(), "", errInterrupted.Error(), "").Replace(message)
	message = strings.Trim(strings.ReplaceAll(message, ":  ", " "), ": ")
	if message == "" {
		return ""
	}
	return ": " + text.Line(message)
}

func isClosedPipe(err error) bool {
	// Windows has two numbers of its own for it.
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, brokenPipe) || errors.Is(err, noData)
}
