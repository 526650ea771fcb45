package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// completionTimeout keeps Tab from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second

// CompleteValues completes a flag from fixed values; with none, it only stops
// the shell from offering files.
func CompleteValues(cmd *cobra.Command, flag string, values ...string) {
	complete := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(values, nil, typed)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, complete)
}

// CompleteFunc completes from the cluster. Any error means no suggestions.
func (a *App) CompleteFunc(
	candidates func(ctx context.Context, c *client.Client, args []string) ([]string, error),
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		c, err := a.Client()
		if err != nil {
			return offer(nil, nil, typed)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		values, _ := candidates(ctx, c, args)
		return offer(values, args, typed)
	}
}

// ListNames returns the names of a kind's objects in a namespace, each after a prefix, for completion.
func ListNames[T any](ctx context.Context, c *client.Client, kind client.Kind[T], namespace, prefix string) ([]string, error) {
	var names []string
	err := client.Each(ctx, c, client.As[metav1.PartialObjectMetadata](kind), client.Query{Namespace: namespace},
		func(obj *metav1.PartialObjectMetadata) error {
			names = append(names, prefix+obj.Name)
			return nil
		})
	return names, err
}

// ForFlag lets a completion of arguments serve a flag, whose values do not depend on the arguments.
func ForFlag(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return complete(cmd, nil, typed)
	}
}

// FirstArg limits a completion to a command's first argument.
func FirstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return offer(nil, nil, typed)
		}
		return complete(cmd, args, typed)
	}
}

func offer(values, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, value := range values {
		if strings.HasPrefix(value, typed) && !slices.Contains(given, value) {
			matches = append(matches, value)
		}
	}
	directive := cobra.ShellCompDirectiveNoFileComp
	if len(matches) == 1 && (strings.HasSuffix(matches[0], "=") || strings.HasSuffix(matches[0], "/")) {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return matches, directive
}

func (a *App) completeConnectionFlags(root *cobra.Command) {
	namespaces := func(ctx context.Context, c *client.Client, _ []string) ([]string, error) {
		return ListNames(ctx, c, client.Namespaces, a.Namespace(), "")
	}
	_ = root.RegisterFlagCompletionFunc("namespace", ForFlag(a.CompleteFunc(namespaces)))
	for flag, names := range map[string]func(clientcmdapi.Config) []string{
		"context": func(c clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(c.Contexts)) },
		"cluster": func(c clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(c.Clusters)) },
		"user":    func(c clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(c.AuthInfos)) },
	} {
		complete := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			config, _ := a.flags.ToRawKubeConfigLoader().RawConfig()
			return offer(names(config), nil, typed)
		}
		_ = root.RegisterFlagCompletionFunc(flag, complete)
	}
}
