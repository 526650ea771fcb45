package provider

import (
	"errors"
	"fmt"
)

// ErrNotFound says that the backend has no such attempt.
var ErrNotFound = errors.New("the backend has no such container")

// RefusedError says that the provider can never run a pod as it is written.
// From Admit, WriteVolumes, StartPod or Start, it fails the pod with an event
// that names the field.
type RefusedError struct {
	// Field is a path such as spec.containers[main].securityContext.privileged.
	Field  string
	Reason string
}

func (e *RefusedError) Error() string { return e.Field + ": " + e.Reason }

// Refuse returns a [RefusedError] for field.
func Refuse(field, format string, args ...any) error {
	return &RefusedError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// StartError, from Start, says that this attempt can never run. It ends with
// exit code 128, and the pod's restartPolicy decides what follows.
type StartError struct {
	Err error
}

func (e *StartError) Error() string { return e.Err.Error() }
func (e *StartError) Unwrap() error { return e.Err }

// WaitError, from Start, is a passing fault with a reason of its own, such as
// ReasonBackendRefused. The container waits with that reason and message while
// Start is repeated.
type WaitError struct {
	Reason  string
	Message string
}

func (e *WaitError) Error() string { return e.Message }
