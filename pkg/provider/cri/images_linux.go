package cri

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	crierrors "k8s.io/cri-api/pkg/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// unreachable matches how containerd words a registry that does not answer. Every part has a
// space, which no image name has.
var unreachable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`connection refused|connection reset|no such host|no route to host|network is unreachable|` +
		`i/o timeout|TLS handshake timeout|server misbehaving|502 Bad Gateway|503 Service Unavailable|504 Gateway Time`)
})

func (b *backend) HasImage(ctx context.Context, c provider.Container) (bool, error) {
	image, err := b.findImage(ctx, c.Spec.Image)
	return image != nil, err
}

func (b *backend) findImage(ctx context.Context, name string) (*runtimeapi.Image, error) {
	status, err := b.images.ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: b.imageSpec(name)})
	return status.GetImage(), err
}

func (b *backend) imageSpec(name string) *runtimeapi.ImageSpec {
	return &runtimeapi.ImageSpec{Image: name, UserSpecifiedImage: name, RuntimeHandler: b.runtimeHandler}
}

func (b *backend) PullImage(ctx context.Context, c provider.Container) error {
	logins := []*runtimeapi.AuthConfig{nil}
	if len(c.Credentials) > 0 {
		logins = nil
		for _, credential := range c.Credentials {
			logins = append(logins, &runtimeapi.AuthConfig{Username: credential.Username, Password: credential.Password})
		}
	}
	var failures []string
	for _, login := range logins {
		_, err := b.images.PullImage(ctx, &runtimeapi.PullImageRequest{Image: b.imageSpec(c.Spec.Image), Auth: login})
		if !answered(err) {
			return err
		}
		message := err.Error()
		if password := login.GetPassword(); password != "" { // A registry's reply may quote the request.
			message = strings.ReplaceAll(message, password, "[redacted]")
		}
		if registryUnavailable(err) {
			return &provider.WaitError{
				Reason: crierrors.ErrRegistryUnavailable.Error(),
				Message: fmt.Sprintf("image pull failed for %s because the registry is unavailable: %s",
					c.Spec.Image, message),
			}
		}
		if !slices.Contains(failures, message) {
			failures = append(failures, message)
		}
	}
	return errors.New(strings.Join(failures, "; "))
}

func registryUnavailable(answer error) bool {
	return hasCode(answer, codes.Unavailable) ||
		strings.HasPrefix(answer.Error(), crierrors.ErrRegistryUnavailable.Error()) ||
		unreachable().MatchString(answer.Error())
}
