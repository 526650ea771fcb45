package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Scope is the -A and -l flags of a command.
type Scope struct {
	AllNamespaces bool
	Selector      string

	app           *App
	clusterScoped bool
}

// AddScope gives cmd -A and -l.
func (a *App) AddScope(cmd *cobra.Command) *Scope {
	scope := a.AddSelector(cmd)
	scope.clusterScoped = false
	cmd.Flags().BoolVarP(&scope.AllNamespaces, "all-namespaces", "A", false, "Look in all namespaces")
	return scope
}

// AddSelector gives cmd -l, for cluster-scoped objects.
func (a *App) AddSelector(cmd *cobra.Command) *Scope {
	scope := &Scope{app: a, clusterScoped: true}
	cmd.Flags().StringVarP(&scope.Selector, "selector", "l", "", "Label selector, such as app=web,tier!=cache")
	CompleteValues(cmd, "selector")
	return scope
}

// Query is the namespace and selector in scope. As in kubectl, the names that
// the command was given go with neither -l nor -A.
func (s *Scope) Query(names []string) (client.Query, error) {
	switch {
	case len(names) > 0 && s.Selector != "":
		return client.Query{}, Usagef("give names or -l, not both")
	case len(names) > 0 && s.AllNamespaces:
		return client.Query{}, Usagef("a name belongs to one namespace: use -n instead of -A")
	}
	if _, err := labels.Parse(s.Selector); err != nil {
		return client.Query{}, Usagef("invalid selector %q: %w", s.Selector, err)
	}
	query := client.Query{LabelSelector: s.Selector}
	if !s.AllNamespaces && !s.clusterScoped {
		query.Namespace = s.app.Namespace()
	}
	return query, nil
}

// Where words the scope for a message: ` matching "a=b" in shop namespace`.
func (s *Scope) Where() string {
	var where string
	if s.Selector != "" {
		where = ` matching "` + s.Selector + `"`
	}
	if !s.AllNamespaces && !s.clusterScoped {
		where += " in " + s.app.Namespace() + " namespace"
	}
	return where
}

// Names reads arguments that are NAME or TYPE/NAME, as -o name prints them, and
// drops repeats. TYPE is one of types, in any case, with or without its API group.
func Names(args []string, types ...string) ([]string, error) {
	var names []string
	for _, arg := range args {
		name := arg
		if kind, rest, found := strings.Cut(arg, "/"); found {
			kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
			if !slices.Contains(types, kind) {
				return nil, Usagef("%q is neither NAME nor %s/NAME; give a namespace with -n", arg, types[0])
			}
			name = rest
		}
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/%") {
			return nil, Usagef("%q is not a name", arg)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Args checks that a command has from least to most arguments (most < 0: no
// limit), and says what they are when it has not: Args(1, 1, "a JobSet name").
func Args(least, most int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return Usagef("missing %s", what)
		case most >= 0 && len(args) > most:
			return Usagef("unexpected argument %q", args[most])
		}
		return nil
	}
}

// NoArgs refuses any argument.
var NoArgs = Args(0, 0, "")
