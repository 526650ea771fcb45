package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// apiEnv holds the default of --api.
const apiEnv = "KHJOB_API"

// connection is the flags that say which Kuberhealthy a command talks to.
type connection struct {
	app          *cli.App
	api          string
	startTimeout time.Duration
	cluster      *khjob.Cluster
}

func addConnection(app *cli.App, cmd *cobra.Command, timeout time.Duration) *connection {
	c := &connection{app: app}
	cmd.Flags().StringVar(&c.api, "api", "",
		"Use this `backend` alone: Kuberhealthy v2 or v3, or none for plain Jobs (default $"+apiEnv+", else what is installed)")
	cli.CompleteValues(cmd, "api", string(khjob.V2), string(khjob.V3), string(khjob.None))
	cli.AddTimeout(cmd, timeout)
	return c
}

func (c *connection) chosenAPI() khjob.API { return khjob.API(cmp.Or(c.api, os.Getenv(apiEnv))) }

// connect sets c.cluster.
func (c *connection) connect(ctx context.Context) error {
	if c.cluster != nil {
		return nil
	}
	api := c.chosenAPI()
	if !slices.Contains([]khjob.API{"", khjob.V2, khjob.V3, khjob.None}, api) {
		return cli.Usagef("--api and %s take v2, v3 or none, not %q", apiEnv, api)
	}
	kube, err := c.app.Client()
	if err != nil {
		return err
	}
	c.cluster, err = khjob.Connect(ctx, kube, khjob.Options{API: api, StartTimeout: c.startTimeout})
	return err
}

// connectIn connects once the scope has proved valid, and returns its listOptions.
func (c *connection) connectIn(ctx context.Context, scope *cli.Scope, names []string) (khjob.ListOptions, error) {
	opts, err := listOptions(scope, names)
	if err != nil {
		return opts, err
	}
	return opts, c.connect(ctx)
}

// The TYPE of an argument TYPE/NAME.
var (
	checkTypes = []string{"khcheck", "khchecks", "khc", "kuberhealthycheck", "healthcheck", "healthchecks", "hc"}
	runTypes   = append([]string{"khjob", "khjobs", "khj", "kuberhealthyjob", "job", "jobs", "checkrun"}, checkTypes...)
)

// find connects and reads the runs that the arguments name.
func (c *connection) find(ctx context.Context, args []string) ([]*khjob.CheckRun, error) {
	names, err := cli.Names(args, runTypes...)
	if err != nil {
		return nil, err
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	runs, err := each(names, func(name string) (*khjob.CheckRun, error) { return c.cluster.Get(ctx, c.app.Namespace(), name) })
	return runs, hintAtAPI(err)
}

// listOptions are what -n, -A and -l select, beside the names that the command was given.
func listOptions(scope *cli.Scope, names []string) (khjob.ListOptions, error) {
	query, err := scope.Query(names)
	return khjob.ListOptions{Namespace: query.Namespace, Selector: query.LabelSelector}, err
}

func hintAtAPI(err error) error {
	if errors.Is(err, khjob.ErrBothAPIs) {
		return fmt.Errorf("%w; choose with --api v2 or --api v3, or set %s", err, apiEnv)
	}
	return err
}

// completeFrom offers the names of what list finds in the current namespace.
func completeFrom[T any](
	c *connection, list func(*khjob.Cluster, context.Context, khjob.ListOptions) ([]T, error), name func(T) string,
) cobra.CompletionFunc {
	return c.app.CompleteFunc(func(ctx context.Context, _ *client.Client, _ []string) (names []string, err error) {
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		found, err := list(c.cluster, ctx, khjob.ListOptions{Namespace: c.app.Namespace()})
		for _, item := range found {
			names = append(names, name(item))
		}
		return names, err
	})
}

func (c *connection) completeRuns() cobra.CompletionFunc {
	return completeFrom(c, (*khjob.Cluster).List, nameColumn.Value)
}

func (c *connection) completeChecks() cobra.CompletionFunc {
	return completeFrom(c, (*khjob.Cluster).Installed, (*unstructured.Unstructured).GetName)
}
