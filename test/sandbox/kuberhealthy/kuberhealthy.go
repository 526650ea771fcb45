// Package kuberhealthy gives the sandbox a Kuberhealthy: CRDs, a stand-in controller for either
// generation (or a real binary), and a stand-in for the checker that mock pods cannot run.
//
// The stand-in controllers write what Kuberhealthy 2.7.1 and 3.0.13 write, in the same order,
// faults included. They have no reaper and no status page, and the v2 one runs no khchecks.
package kuberhealthy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Generation is a major version of Kuberhealthy.
type Generation string

// The generations.
const (
	V2 Generation = "v2"
	V3 Generation = "v3"
)

// BinaryEnv and GenerationEnv put a real Kuberhealthy binary in the stand-in's place: the first
// holds its path, the second says which generation it is (default v2).
const (
	BinaryEnv     = "KUBECTL_TRIO_KUBERHEALTHY_BIN"
	GenerationEnv = "KUBECTL_TRIO_KUBERHEALTHY_API"
)

// Options configure a controller. The zero value is a quick v2 stand-in for all namespaces.
type Options struct {
	Generation Generation
	// Namespace confines a stand-in, so that others can share the control plane.
	Namespace string
	// Kubeconfig is the path that a real binary connects with.
	Kubeconfig string
	// PodDelay is the pause before a v2 checker pod is created. Kuberhealthy takes 6s.
	PodDelay time.Duration
	// FinishDelay is the pause between a v2 pod's end and the result (up to 5s in Kuberhealthy),
	// and between a v3 timeout and its error (2s).
	FinishDelay time.Duration
	// Log receives the controller's complaints. Nil discards them.
	Log io.Writer
}

// Controller is a running Kuberhealthy, together with the stand-in checker.
type Controller struct {
	// Description says what runs, for people.
	Description string

	cancel  context.CancelCauseFunc
	workers sync.WaitGroup
	log     *log.Logger
}

// errTerminated is the cancellation cause that stands for SIGTERM.
var errTerminated = errors.New("terminated")

// Install installs the CRDs and starts the stand-in, or the binary that BinaryEnv names.
// The controller runs until ctx ends or it is stopped.
func Install(ctx context.Context, config *rest.Config, options Options) (*Controller, error) {
	options.Generation = cmp.Or(options.Generation, Generation(os.Getenv(GenerationEnv)), V2)
	if options.Generation != V2 && options.Generation != V3 {
		return nil, fmt.Errorf("%s is %q: set it to v2 or v3", GenerationEnv, options.Generation)
	}
	if err := InstallCRDs(ctx, config, options.Generation, ""); err != nil {
		return nil, err
	}
	return start(ctx, config, options, os.Getenv(BinaryEnv))
}

// StartStandIn starts a stand-in controller. The CRDs must be installed.
func StartStandIn(ctx context.Context, config *rest.Config, options Options) (*Controller, error) {
	options.Generation = cmp.Or(options.Generation, V2)
	return start(ctx, config, options, "")
}

func start(ctx context.Context, config *rest.Config, options Options, binary string) (*Controller, error) {
	if options.Log == nil {
		options.Log = io.Discard
	}
	ctx, cancel := context.WithCancelCause(ctx)
	controller := &Controller{cancel: cancel, log: log.New(options.Log, "kuberhealthy stand-in: ", log.Ltime)}
	if err := controller.start(ctx, config, options, binary); err != nil {
		controller.Kill()
		return nil, err
	}
	return controller, nil
}

func (c *Controller) start(ctx context.Context, config *rest.Config, options Options, binary string) error {
	cluster, err := connect(ctx, c, config, options)
	if err != nil {
		return err
	}
	var reportURL string
	if binary != "" {
		c.Description = fmt.Sprintf("Kuberhealthy %s (%s) with a stand-in checker", options.Generation, binary)
		reportURL, err = cluster.startBinary(ctx, binary)
	} else {
		c.Description = fmt.Sprintf("a stand-in for Kuberhealthy %s", options.Generation)
		reportURL, err = cluster.startStandIn(ctx)
	}
	if err != nil {
		return err
	}
	cluster.startChecker(ctx, reportURL)
	return nil
}

// Stop ends the controller as SIGTERM does: v2 marks its unfinished jobs completed and OK.
func (c *Controller) Stop() {
	c.cancel(errTerminated)
	c.workers.Wait()
}

// Kill ends the controller as SIGKILL does: runs are left as they are.
func (c *Controller) Kill() {
	c.cancel(context.Canceled)
	c.workers.Wait()
}

func (c *Controller) complain(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		c.log.Print(err)
	}
}
