package worker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const reasonPullFailed = "ErrImagePull"

// imageReference is the grammar of the OCI distribution specification.
var imageReference = sync.OnceValue(func() *regexp.Regexp {
	const (
		label     = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`
		host      = `((` + label + `(\.` + label + `)+|localhost|\[[0-9a-fA-F:]+\])(:[0-9]+)?|` + label + `:[0-9]+)`
		component = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`
		tag       = `(:\w[\w.-]{0,127})?`
		digest    = `(@[a-zA-Z][a-zA-Z0-9+._-]*:[0-9a-fA-F]{32,})?`
	)
	return regexp.MustCompile(`^(` + host + `/)?` + component + `(/` + component + `)*` + tag + digest + `$`)
})

// pullBackoff spaces out the pulls of an image that cannot be had.
type pullBackoff struct {
	failures int
	// showAt is when ErrImagePull gives way to ImagePullBackOff.
	showAt, retryAt time.Time
}

func (l *launch) ensureImage(ctx context.Context) error {
	puller, ok := l.w.host.Provider.(provider.ImagePuller)
	if !ok {
		return nil
	}
	w, image, policy := l.w, l.request.Spec.Image, l.request.Spec.ImagePullPolicy
	if !imageReference().MatchString(image) {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: invalid reference format",
			image, image)
		w.warn(l.c, "InspectFailed", message)
		return &provider.WaitError{Reason: "InvalidImageName", Message: message}
	}
	if policy != corev1.PullAlways {
		var present bool
		err := call(ctx, func(ctx context.Context) (err error) {
			present, err = puller.HasImage(ctx, l.request)
			return err
		})
		switch {
		case err != nil:
			return err
		case present:
			w.note(l.c, "Pulled", fmt.Sprintf("Container image %q already present on machine", image))
			return nil
		case policy == corev1.PullNever:
			message := fmt.Sprintf("Container image %q is not present with pull policy of Never", image)
			w.warn(l.c, "ErrImageNeverPull", message)
			return &provider.WaitError{Reason: "ErrImageNeverPull", Message: message}
		}
	}

	w.note(l.c, "Pulling", fmt.Sprintf("Pulling image %q", image))
	began := time.Now()
	err := puller.PullImage(ctx, l.request)
	_, hasReason := errors.AsType[*provider.WaitError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case hasReason:
		return err
	case err != nil:
		return &provider.WaitError{Reason: reasonPullFailed, Message: err.Error()}
	}
	took := time.Since(began).Round(time.Millisecond)
	w.note(l.c, "Pulled", fmt.Sprintf("Successfully pulled image %q in %s (%s including waiting)", image, took, took))
	return nil
}

func isPullFailure(reason string) bool {
	return reason == reasonPullFailed || reason == "RegistryUnavailable"
}

func (w *Worker) pullFailed(c *container, message string) {
	w.warn(c, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.spec.Image, message))
	w.warn(c, "Failed", "Error: "+c.waiting.Reason)
	delay := doubled(firstBackoff, c.pullWait.failures, w.host.MaxBackoff)
	c.pullWait = pullBackoff{
		failures: c.pullWait.failures + 1, showAt: w.now.Add(min(delay/2, 2*time.Second)), retryAt: w.now.Add(delay),
	}
}

// pullAllowed reports whether the back-off after a failed pull is over.
func (w *Worker) pullAllowed(c *container) bool {
	if w.due(c.pullWait.retryAt) {
		return true
	}
	if c.waiting != nil && isPullFailure(c.waiting.Reason) && w.due(c.pullWait.showAt) {
		backOff := fmt.Sprintf("Back-off pulling image %q", c.spec.Image)
		c.waiting = &corev1.ContainerStateWaiting{
			Reason: "ImagePullBackOff", Message: backOff + ": " + c.waiting.Reason + ": " + c.waiting.Message,
		}
		w.note(c, "BackOff", backOff)
		w.warn(c, "Failed", "Error: ImagePullBackOff")
	}
	return false
}
