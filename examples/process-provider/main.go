// Command process-provider serves virtual nodes whose containers are processes on this machine.
// It is the example of docs/writing-a-provider.md, and runs on Linux and macOS.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/providercmd"
)

func main() { providercmd.Main(definition) }

var definition = provider.Definition{
	Name:    "process",
	Summary: "Runs each container as a process on this machine",
	Caveat:  "Provider process isolates nothing: whoever can put a pod on its node runs commands as you.",
	Settings: []provider.Setting{
		{Name: "stateDir", Usage: "Directory for logs and exit codes, if not one in your cache directory"},
		{Name: "memory", Usage: "Memory to offer", Default: "4Gi"},
	},
	Open: open,
}

func open(_ context.Context, opts provider.Options) (provider.Provider, error) {
	memory, err := resource.ParseQuantity(opts.Settings.String("memory"))
	if err != nil {
		return nil, fmt.Errorf("memory must be a quantity such as 4Gi, not %q", opts.Settings.String("memory"))
	}
	root := opts.Settings.String("stateDir")
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; set stateDir", err)
		}
		root = filepath.Join(cache, "process-provider")
	}
	// Each owner has a directory of its own, so no node sees another's work.
	dir, err := filepath.Abs(filepath.Join(root, opts.Owner))
	return &processes{dir: dir, memory: memory}, err
}
