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
)

// completeTarget completes pod names, types, and after "TYPE/" or "TYPE " the names of that type.
func completeTarget(app *cli.App) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return app.CompleteFunc(func(ctx context.Context, c *client.Client, args []string) ([]string, error) {
			return targetCandidates(ctx, c, app.Namespace(), args, typed)
		})(cmd, args, typed)
	}
}

func targetCandidates(ctx context.Context, c *client.Client, namespace string, args []string, typed string) ([]string, error) {
	finder := apitype.NewFinder(c)
	namesOf := func(t apitype.Type, prefix string) ([]string, error) {
		kind := client.Kind[metav1.PartialObjectMetadata]{Resource: t.Resource, ClusterScoped: t.ClusterScoped}
		return cli.ListNames(ctx, c, kind, namespace, prefix)
	}
	if word, _, qualified := strings.Cut(typed, "/"); qualified {
		t, err := finder.Word(ctx, word)
		if err != nil {
			return nil, err
		}
		return namesOf(t, word+"/")
	}
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		if t, err := finder.Word(ctx, args[0]); err == nil {
			return namesOf(t, "")
		}
	}
	names, err := cli.ListNames(ctx, c, client.Pods, namespace, "")
	if typed == "" {
		return names, err
	}
	// The usual spelling of a common type hides the others, so that "dep" completes in one step.
	for _, t := range apitype.Common {
		for _, word := range []string{t.Short, evidence.TypeName(t.Kind)} {
			if strings.HasPrefix(word, typed) {
				names = append(names, word+"/")
				break
			}
		}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }) {
		for _, word := range finder.Words(ctx) {
			names = append(names, word+"/")
		}
	}
	return names, err
}
