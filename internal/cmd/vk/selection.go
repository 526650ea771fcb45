package vk

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

// nodeFlags is the NODE arguments, -l and --provider of a command.
type nodeFlags struct {
	app      *cli.App
	scope    *cli.Scope
	provider string
}

func addNodeFlags(app *cli.App, cmd *cobra.Command) *nodeFlags {
	f := &nodeFlags{app: app, scope: app.AddSelector(cmd)}
	cmd.Flags().StringVar(&f.provider, "provider", "", "Only the nodes of this provider")
	cmd.ValidArgsFunction = completeNodes(app)
	_ = cmd.RegisterFlagCompletionFunc("provider", completeVirtual(app, func(_ *corev1.Node, match vendors.Match) string {
		return match.Provider
	}))
	return f
}

// connect reads the selection, in which no node means all of them.
func (f *nodeFlags) connect(args []string) (*client.Client, vnode.Selection, error) {
	names, err := nodeArgs(args)
	if err != nil {
		return nil, vnode.Selection{}, err
	}
	query, err := f.scope.Query(names)
	if err != nil {
		return nil, vnode.Selection{}, err
	}
	if len(names) > 0 && f.provider != "" {
		return nil, vnode.Selection{}, cli.Usagef("give names or --provider, not both")
	}
	c, err := f.app.Client()
	return c, vnode.Selection{Names: names, LabelSelector: query.LabelSelector, Provider: f.provider}, err
}

// required refuses to take an empty command line for all nodes.
func (f *nodeFlags) required(_ *cobra.Command, args []string) error {
	if len(args) == 0 && strings.TrimSpace(f.scope.Selector) == "" && f.provider == "" {
		return cli.Usagef("missing a node name, -l or --provider")
	}
	return nil
}

// none begins the message for an empty result.
func (f *nodeFlags) none() string {
	what := "virtual nodes"
	if f.provider != "" {
		what += " of provider " + f.provider
	}
	return "No " + what + " found" + f.scope.Where()
}

func nodeArgs(args []string) ([]string, error) {
	return cli.Names(args, "node", "nodes", "no", "virtualnode")
}

func nodeArg(arg string) (string, error) {
	names, err := nodeArgs([]string{arg})
	if err != nil {
		return "", err
	}
	return names[0], nil
}

func nameOfNode(node *corev1.Node, _ vendors.Match) string { return node.Name }

func completeNodes(app *cli.App) cobra.CompletionFunc { return completeVirtual(app, nameOfNode) }

func completeVirtual(app *cli.App, value func(*corev1.Node, vendors.Match) string) cobra.CompletionFunc {
	return app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) ([]string, error) {
		return virtualValues(ctx, c, value)
	})
}

func virtualValues(ctx context.Context, c *client.Client, value func(*corev1.Node, vendors.Match) string) ([]string, error) {
	values := sets.New[string]()
	err := client.Each(ctx, c, client.Nodes, client.Query{}, func(node *corev1.Node) error {
		if match, virtual := vendors.Recognize(node); virtual {
			values.Insert(value(node, match))
		}
		return nil
	})
	return sets.List(values), err
}
