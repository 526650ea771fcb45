package khjob

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// installedChecks is --from-check, -l and --all. As the value of --from-check it lets a list of
// names, -l or --all follow that flag directly, while an argument before it stays the run's NAME.
type installedChecks struct {
	connection *connection
	flags      *pflag.FlagSet
	scope      *cli.Scope

	names []string
	all   bool
	// before is the number of arguments that came before the first --from-check, or -1.
	before int
	// selectorNext says that the flag took "-l" for its value, so the next argument is the selector.
	selectorNext bool
}

func addInstalledChecks(connection *connection, cmd *cobra.Command) *installedChecks {
	c := &installedChecks{connection: connection, flags: cmd.Flags(), scope: connection.app.AddScope(cmd), before: -1}
	c.flags.Var(c, "from-check", "Run copies of these khchecks or HealthChecks: one `CHECK` or several, -l or --all")
	c.flags.BoolVar(&c.all, "all", false, "Run a copy of every installed check in the namespace")
	c.flags.Lookup("selector").Usage = "Run a copy of each installed check that has these labels"
	c.flags.Lookup("all-namespaces").Usage = "With -l or --all, take the checks of all namespaces"
	_ = cmd.RegisterFlagCompletionFunc("from-check", cli.ForFlag(connection.completeChecks()))
	return c
}

func (c *installedChecks) String() string { return strings.Join(c.names, ",") }
func (c *installedChecks) Type() string   { return "strings" }

func (c *installedChecks) Set(value string) error {
	if c.before < 0 {
		c.before = c.flags.NArg()
	}
	flag, selector, attached := strings.Cut(value, "=")
	switch {
	case value == "--all":
		c.all = true
	case flag == "-l" || flag == "--selector":
		c.scope.Selector, c.selectorNext = selector, !attached
	case strings.HasPrefix(value, "-"):
		return errors.New("the name of a check, -l or --all must come next")
	default:
		c.names = append(c.names, strings.Split(value, ",")...)
	}
	return nil
}

// take returns the arguments that are not its own.
func (c *installedChecks) take(args []string) ([]string, error) {
	if c.before >= 0 {
		own := args[c.before:]
		args = args[:c.before]
		if c.selectorNext && len(own) > 0 {
			c.scope.Selector, own = own[0], own[1:]
		}
		c.names = append(c.names, own...)
	}
	selects := c.all || c.scope.Selector != ""
	switch {
	case c.all && (len(c.names) > 0 || c.scope.Selector != ""):
		return nil, cli.Usagef("give names, -l or --all, but only one of them")
	case c.before >= 0 && !c.given(), c.scope.AllNamespaces && !selects:
		return nil, cli.Usagef("missing --all, or a selector for -l")
	}
	return args, nil
}

func (c *installedChecks) given() bool  { return c.all || c.scope.Selector != "" || len(c.names) > 0 }
func (c *installedChecks) single() bool { return len(c.names) == 1 }

func (c *installedChecks) copies(ctx context.Context) ([]*check.Check, error) {
	names, err := cli.Names(c.names, checkTypes...)
	if err != nil {
		return nil, err
	}
	opts, err := c.connection.connectIn(ctx, c.scope, names)
	if err != nil {
		return nil, err
	}
	cluster := c.connection.cluster
	if len(names) > 0 {
		return each(names, func(name string) (*check.Check, error) { return cluster.FromCheck(ctx, opts.Namespace, name) })
	}
	installed, err := cluster.Installed(ctx, opts)
	if err != nil {
		return nil, err
	}
	if len(installed) == 0 {
		return nil, noChecks(c.scope)
	}
	return each(installed, khjob.Copy)
}

func noChecks(scope *cli.Scope) error { return errors.New("no installed checks found" + scope.Where()) }

// each converts all items, or fails with the first error.
func each[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	converted := make([]To, len(items))
	for i, item := range items {
		var err error
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
