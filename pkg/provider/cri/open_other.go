//go:build !linux

package cri

import (
	"context"
	"errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const unavailable = "it shares files and mounts with a Linux container runtime, so it must run on that Linux machine"

func open(context.Context, provider.Options) (provider.Provider, error) {
	return nil, errors.New("the cri provider is not in this build: " + unavailable)
}
