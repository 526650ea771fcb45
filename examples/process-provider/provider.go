package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/logfiles"
)

const pollInterval = 100 * time.Millisecond

// processes keeps nothing in memory: each attempt is a directory, which a restarted node finds again.
type processes struct {
	dir      string
	memory   resource.Quantity
	starting sync.Mutex
}

var _ interface {
	provider.Provider
	provider.Admitter
} = (*processes)(nil)

func (p *processes) attempt(id provider.ID) attempt { return attempt(filepath.Join(p.dir, id.Hash())) }

func (p *processes) Info(context.Context) (provider.Info, error) {
	cpus := resource.NewQuantity(int64(runtime.NumCPU()), resource.DecimalSI)
	return provider.Info{
		Capacity: corev1.ResourceList{corev1.ResourceCPU: *cpus, corev1.ResourceMemory: p.memory},
		Arch:     runtime.GOARCH,
		Details:  []string{"state in " + filepath.Dir(p.dir)},
	}, nil
}

// Features lists what pods may use beyond a command and an environment. The node refuses all else.
func (p *processes) Features() []provider.Feature {
	return []provider.Feature{provider.FeatureSecretEnv, provider.FeatureHostNetwork}
}

func (p *processes) Admit(pod *corev1.Pod) error {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if len(c.Command) == 0 {
			return provider.Refuse("spec.containers["+c.Name+"].command",
				"images are not run; name a program on this machine")
		}
	}
	return nil
}

func (p *processes) Start(_ context.Context, c provider.Container) error {
	p.starting.Lock()
	defer p.starting.Unlock()
	a := p.attempt(c.ID)
	if _, err := a.status(); !errors.Is(err, fs.ErrNotExist) {
		return err // nil if it was started before
	}
	return a.start(c)
}

func (p *processes) List(context.Context) ([]provider.Status, error) {
	entries, err := os.ReadDir(p.dir)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	var statuses []provider.Status
	for _, entry := range entries {
		s, err := attempt(filepath.Join(p.dir, entry.Name())).status()
		if err == nil {
			statuses = append(statuses, s)
		} else if unlessAbsent(err) != nil {
			return nil, err // a partial list would make the others count as lost
		}
	}
	return statuses, nil
}

func (p *processes) Stop(_ context.Context, id provider.ID, grace time.Duration) error {
	_, err := p.attempt(id).tell(fmt.Sprintln(int64(grace)))
	return err
}

func (p *processes) Remove(ctx context.Context, id provider.ID) error {
	a := p.attempt(id)
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		heard, err := a.tell("0\n")
		return !heard, err
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(string(a))
}

func (p *processes) Logs(ctx context.Context, id provider.ID, opts provider.LogOptions, w io.Writer) error {
	a := p.attempt(id)
	log, err := os.Open(a.file(logFile))
	if errors.Is(err, fs.ErrNotExist) {
		return provider.ErrNotFound
	} else if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	read := func(_ context.Context, start, end int64) ([]byte, error) {
		return io.ReadAll(io.NewSectionReader(log, start, end-start))
	}
	return logfiles.Copy(ctx, func(context.Context) ([]logfiles.File, bool, error) {
		// Asked first, so that the size is final once it has ended.
		running, err := a.tell("")
		if err != nil {
			return nil, false, err
		}
		size, err := log.Seek(0, io.SeekEnd)
		return []logfiles.File{{Key: logFile, Stream: logFile, Size: size, Read: read}}, !running, err
	}, pollInterval, opts, w)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
