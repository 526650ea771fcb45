package khjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func newStatusCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [CHECK...]",
		Short: "Show the installed checks with the age of each result",
		Long: `
			Show the latest result of each khcheck and recurring HealthCheck, and exit 0 only if all
			have passed. Kuberhealthy goes on showing OK when it has stopped, and v2 shows OK before a
			check has ever run; neither passes here. A result is stale once it is older than its
			check's interval and timeout, and a minute.`,
		Example: `
			kubectl khjob status -n kuberhealthy`,
	}
	connection, scope, output := addConnection(app, cmd, cli.ReadTimeout), app.AddScope(cmd), app.AddOutput(cmd)
	cmd.ValidArgsFunction = connection.completeChecks()

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		results, err := readStatus(cmd.Context(), connection, scope, args)
		if err != nil {
			return err
		}
		warnOfMissing(app, results)
		if err := statusView(scope, results).Print(output, args, results); err != nil {
			return err
		}
		return cli.Exit(worstCode(results))
	}
	return app.Document(cmd, cli.Reference{
		Results: checkRuns,
		Needs:   []cli.Permission{{Verbs: "list", Resources: khjobs + " " + khchecks + " " + khstates + " " + healthChecks, For: inUse}},
		Uses:    []cli.Permission{{Verbs: "list", Resources: "pods"}},
	})
}

func readStatus(ctx context.Context, connection *connection, scope *cli.Scope, args []string) ([]*khjob.CheckRun, error) {
	names, err := cli.Names(args, checkTypes...)
	if err != nil {
		return nil, err
	}
	opts, err := connection.connectIn(ctx, scope, names)
	if err != nil {
		return nil, err
	}
	results, err := connection.cluster.Status(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(results, func(result *khjob.CheckRun) bool { return result.Name == name }) {
			return nil, fmt.Errorf("check %q not found%s", name, scope.Where())
		}
	}
	if len(results) == 0 {
		return nil, noChecks(scope)
	}
	unnamed := func(result *khjob.CheckRun) bool { return len(names) > 0 && !slices.Contains(names, result.Name) }
	return slices.DeleteFunc(results, unnamed), nil
}

func statusView(scope *cli.Scope, results []*khjob.CheckRun) runView {
	age := column("RESULT AGE", func(r *khjob.CheckRun) string {
		if r.Age == nil {
			return "-"
		}
		return duration.HumanDuration(r.Age.Duration)
	})
	interval := column("INTERVAL", func(r *khjob.CheckRun) string { return text.Duration(r.Interval.Duration) })
	return runView{
		Name: (*khjob.CheckRun).TypedName,
		Columns: withMessage(results, namespaceColumn(scope), nameColumn, verdictColumn, age, interval,
			wide(durationColumn), wide(apiColumn), wide(nodeColumn), wide(podColumn)),
	}
}
