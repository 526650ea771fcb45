package cli

import (
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Code is an exit code.
type Code int

// The exit codes of every command.
const (
	OK Code = 0
	// Failed: the plugin could not do it, or refused. Any plain error gives it.
	Failed Code = 1
	Usage  Code = 2
	// Unhealthy: the workload failed or is unhealthy.
	Unhealthy Code = 3
	// TimedOut: any plain error gives it once --timeout has run out.
	TimedOut Code = 4
	// NoVerdict: still under way, or the evidence does not settle it.
	NoVerdict Code = 5
	// Interrupted: any error gives it after a signal.
	Interrupted Code = 130
	// closedPipe is what a shell reports for a process ended by SIGPIPE.
	closedPipe Code = 141
)

// Worst is the code for several objects: the first of 130, 2, 1, 3, 4, 5 and 0 that occurs.
func Worst(codes ...Code) Code {
	for _, code := range []Code{Interrupted, Usage, Failed, Unhealthy, TimedOut, NoVerdict} {
		if slices.Contains(codes, code) {
			return code
		}
	}
	return OK
}

type exitError struct {
	code Code
	// cause is nil when the command has already said all there is to say.
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// Exit ends a command that has printed its result with code. It is nil for OK.
func Exit(code Code) error {
	if code == OK {
		return nil
	}
	return &exitError{code: code}
}

// Exitf ends a command with code and a message.
func Exitf(code Code, format string, args ...any) error {
	return &exitError{code: code, cause: fmt.Errorf(format, args...)}
}

// Usagef reports wrong usage.
func Usagef(format string, args ...any) error {
	return Exitf(Usage, format, args...)
}

type unfinishedError struct {
	error
	state   string
	command diagnosis.Command
}

func (e *unfinishedError) Unwrap() error { return e.error }

// Unfinished adds to err what still runs in the cluster and the command that
// picks it up, which may be zero. Wrap every error that can follow a change,
// since it may be an interruption or a timeout. It is nil if err is.
func Unfinished(err error, state string, command diagnosis.Command) error {
	if err == nil {
		return nil
	}
	return &unfinishedError{error: err, state: state, command: command}
}
