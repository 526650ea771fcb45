package pod

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// target is the pods that a command line means: named ones, a workload's, or all of a query.
type target struct {
	query    client.Query
	names    []string
	workload *evidence.Key
}

var podTypes = []string{"pod", "pods", "po"}

func parseTarget(scope *cli.Scope, args []string) (t target, err error) {
	if t.query, err = scope.Query(args); err != nil {
		return target{}, err
	}
	for _, arg := range args {
		word, name, qualified := strings.Cut(arg, "/")
		base, _, _ := strings.Cut(strings.ToLower(word), ".")
		if !qualified || slices.Contains(podTypes, base) {
			continue
		}
		kind, known := apitype.CommonWord(word)
		switch {
		case !known || !slices.Contains(workload.Kinds, kind.Kind) && kind.Kind != evidence.ReservationKind:
			return target{}, cli.Usagef("%q: TYPE is one of pod, deployment, statefulset, daemonset, replicaset, job and reservation; give a namespace with -n", arg)
		case len(args) > 1:
			return target{}, cli.Usagef("give pods or one workload, not %q and more", arg)
		case strings.Contains(name, "/"):
			return target{}, cli.Usagef("%q is not a name", arg)
		}
		t.workload = &evidence.Key{Kind: kind.Kind, Namespace: t.query.Namespace, Name: name}
		_, err := cli.Names([]string{name}, podTypes...)
		return t, err
	}
	t.names, err = cli.Names(args, podTypes...)
	return t, err
}

// completeTarget completes pod names and, after "TYPE/", the names of that type.
func completeTarget(app *cli.App) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, qualified := strings.Cut(typed, "/")
		if !qualified {
			return cli.CompleteNames(app, client.Pods)(cmd, args, typed)
		}
		kind := client.As[metav1.PartialObjectMetadata](client.Pods)
		if t, ok := apitype.CommonWord(word); ok {
			kind.Resource, kind.ClusterScoped = t.Resource, t.ClusterScoped
		}
		return app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) (names []string, err error) {
			err = client.Each(ctx, c, kind, client.Query{Namespace: app.Namespace()}, func(obj *metav1.PartialObjectMetadata) error {
				names = append(names, word+"/"+obj.Name)
				return nil
			})
			return names, err
		})(cmd, args, typed)
	}
}
