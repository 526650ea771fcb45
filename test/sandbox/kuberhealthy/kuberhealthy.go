// Package kuberhealthy gives the sandbox a Kuberhealthy: CRDs, the real 2.7.1 controller, a
// stand-in for 3.0.13, which is not available as a Go module, and a stand-in for the checker that
// mock pods cannot run.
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
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
)

// Generation is a major version of Kuberhealthy.
type Generation string

// The generations.
const (
	V2 Generation = "v2"
	V3 Generation = "v3"
)

const (
	// GenerationEnv chooses the generation where the options name none; the default is v2.
	GenerationEnv = "KUBECTL_TRIO_KUBERHEALTHY_API"
	// V3BinaryEnv names a build of Kuberhealthy v3 to run in the stand-in's place.
	V3BinaryEnv = "KUBECTL_TRIO_KUBERHEALTHY_V3"
)

// Options configure a controller.
type Options struct {
	Generation Generation
	// Dir holds the files of a real controller; the default is the temporary directory.
	Dir string
	// Log receives the controller's output. Nil discards it.
	Log io.Writer
}

// Controller is a running Kuberhealthy, together with the stand-in checker.
type Controller struct {
	// Description says what runs, for people.
	Description string

	generation Generation
	config     *rest.Config
	// program is nil for the stand-in.
	program *program
	// life ends when the controller is stopped.
	life    context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	log     *log.Logger
}

// Install installs the CRDs and starts a controller for all namespaces.
func Install(ctx context.Context, config *rest.Config, options Options) (*Controller, error) {
	controller, err := Start(ctx, config, options)
	if err != nil {
		return nil, err
	}
	if err = InstallCRDs(ctx, config, controller.generation, ""); err == nil {
		err = controller.Serve("")
	}
	if err != nil {
		controller.Kill()
		return nil, err
	}
	return controller, nil
}

// Start starts a controller that sees nothing until Serve, and runs until ctx ends or it is
// stopped. Kuberhealthy v2 takes 20s to become the leader, so start it early.
func Start(ctx context.Context, config *rest.Config, options Options) (*Controller, error) {
	options.Log = cmp.Or(options.Log, io.Discard)
	c := &Controller{
		generation: cmp.Or(options.Generation, Generation(os.Getenv(GenerationEnv)), V2),
		config:     config, log: log.New(options.Log, "kuberhealthy: ", log.Ltime),
	}
	c.life, c.cancel = context.WithCancel(ctx)
	path, err := c.findProgram(ctx)
	if err == nil && path != "" {
		c.program, err = c.startProgram(path, options)
	}
	if err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// findProgram returns no path for the stand-in.
func (c *Controller) findProgram(ctx context.Context) (string, error) {
	switch path := os.Getenv(V3BinaryEnv); {
	case c.generation == V2:
		c.Description = "Kuberhealthy 2.7.1"
		return programs.Kuberhealthy.Path(ctx)
	case c.generation != V3:
		return "", fmt.Errorf("%s is %q: set it to v2 or v3", GenerationEnv, c.generation)
	case path != "":
		c.Description = "Kuberhealthy v3 from " + path
		return path, nil
	}
	c.Description = "a stand-in for Kuberhealthy 3.0.13"
	return "", nil
}

// Generation says which CRDs the controller needs.
func (c *Controller) Generation() Generation { return c.generation }

// Serve returns once the controller runs the checks of one namespace, or of all if that is
// empty. Call it once, after InstallCRDs.
func (c *Controller) Serve(namespace string) error {
	cluster, err := connect(c.life, c, namespace)
	if err != nil {
		return err
	}
	cluster.startChecker(c.life)
	if c.program == nil {
		return cluster.startStandIn(c.life)
	}
	return c.program.serve(c.life, namespace)
}

// Terminate sends a real controller SIGTERM, and does not wait for it to go.
func (c *Controller) Terminate() { c.complain(c.program.command.Process.Signal(syscall.SIGTERM)) }

// Kill ends the controller as SIGKILL does: runs are left as they are.
func (c *Controller) Kill() {
	c.cancel()
	c.workers.Wait()
}

func (c *Controller) complain(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		c.log.Print(err)
	}
}
