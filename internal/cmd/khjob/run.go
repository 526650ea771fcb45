package khjob

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend/standalone"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

const (
	// receiverEnv holds the default of --receiver-image.
	receiverEnv = "KHJOB_RECEIVER_IMAGE"

	byReport, byExitCode = "report", "exit-code"
)

type runCommand struct {
	*gate
	source *checkSource

	waits, applySupport, eachNode bool
	parallel                      int
	verdict, nodeSelector         string
	receiverImage                 string
	dryRun                        client.DryRun
}

func newRunCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run [NAME] (-f FILE | --image IMAGE [-- ARGS...] | --from-check (CHECK... | -l SELECTOR | --all))",
		Aliases: []string{"trigger"},
		Short:   "Run checks once and exit with their verdict",
		Long: `
			Validate the checks, start each under a fresh name (NAME and a suffix), wait, and exit 0
			only if every checker reported OK. Manifests of either Kuberhealthy generation run on
			either, and as plain Jobs where neither is installed.

			On v3 a run is always removed afterwards, also after Ctrl-C or --timeout, since it would
			repeat. Other runs are left for "reap", unless they would do harm: one that has not
			started could start days later, and one that Errored keeps v2's status page failing.`,
		Example: `
			# Gate a pipeline on a directory of checks
			kubectl khjob run -f checks/ --junit report.xml

			# Run a copy of an installed check now, and watch its log
			kubectl khjob run --from-check dns-status-internal -n kuberhealthy --logs

			# Run an image
			kubectl khjob run shop --image kuberhealthy/http-check:v1.5.0 --env CHECK_URL=http://shop

			# Run a check on every Linux node
			kubectl khjob run -f check.yaml --each-node --node-selector kubernetes.io/os=linux

			# Make a check of any command
			kubectl khjob run --image busybox:1.37 --verdict exit-code -- nslookup shop`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	connection := addConnection(app, cmd, waitTimeout)
	o := &runCommand{
		source: addCheckSource(connection, cmd),
		gate:   addGate(connection, cmd, "Remove each run once its result is printed (default: if leaving it would do harm)"),
	}
	o.owner = true
	flags := cmd.Flags()
	flags.BoolVar(&o.waits, "wait", true, "Wait for the verdict")
	flags.IntVar(&o.parallel, "parallel", 0,
		"Have at most `N` runs under way at once (default 2 to 4 on v2, 10 on v3 and 100 with no operator)")
	flags.BoolVar(&o.applySupport, "apply-support", false,
		"Apply the RBAC, ConfigMaps and other objects that the files hold beside the checks")
	flags.BoolVar(&o.eachNode, "each-node", false, "Run each check once on every node, even one that is tainted or cordoned")
	flags.StringVar(&o.nodeSelector, "node-selector", "", "With --each-node, take only the nodes that match this label `selector`")
	flags.StringVar(&o.verdict, "verdict", byReport, "What decides: the checker's report, or its exit-code, which runs it as a plain Job")
	flags.StringVar(&o.receiverImage, "receiver-image", "",
		"The busybox `image` that takes the report where there is no operator (default $"+receiverEnv+
			", else "+standalone.DefaultReceiverImage+")")
	cli.CompleteValues(cmd, "verdict", byReport, byExitCode)
	cli.AddDryRun(cmd, &o.dryRun)
	cmd.RunE = o.withJUnit(o.run)
	return app.Document(cmd, gating(starting...))
}

func (o *runCommand) checkUsage() error {
	_, selectorErr := labels.Parse(o.nodeSelector)
	api := o.chosenAPI()
	switch {
	case !o.waits && (o.logs || o.rm || o.junit != "" || o.dump != ""):
		return cli.Usagef("--logs, --rm, --junit and --dump need a result: with --wait=false, give them to wait")
	case o.cmd.Flags().Changed("parallel") && o.parallel < 1:
		return cli.Usagef("--parallel takes a positive number")
	case o.verdict != byReport && o.verdict != byExitCode:
		return cli.Usagef("--verdict takes %s or %s, not %q", byReport, byExitCode, o.verdict)
	case o.verdict == byExitCode && (api == khjob.V2 || api == khjob.V3):
		return cli.Usagef("--verdict %s needs --api none, since Kuberhealthy %s takes only reports", byExitCode, api)
	case o.cmd.Flags().Changed("node-selector") && (!o.eachNode || o.nodeSelector == ""):
		return cli.Usagef("--node-selector takes a label selector, and goes with --each-node")
	case selectorErr != nil:
		return cli.Usagef("invalid node selector %q: %w", o.nodeSelector, selectorErr)
	case o.applySupport && len(o.source.files.Paths) == 0:
		return cli.Usagef("--apply-support goes with -f")
	}
	return nil
}

func (o *runCommand) run(ctx context.Context, args []string) error {
	if err := o.checkUsage(); err != nil {
		return err
	}
	checks, err := o.source.read(ctx, args)
	if err != nil {
		return hintAtAPI(err)
	}
	launches, err := o.prepare(ctx, checks)
	if err != nil {
		return hintAtAPI(err)
	}
	if o.eachNode {
		o.layout = byNode
	} else if o.source.single() {
		o.layout = oneObject
	}
	if o.dryRun != client.DryRunNone {
		return o.printLaunches(launches)
	}
	opts := khjob.RunOptions{Parallel: o.parallel, Detach: !o.waits, OnWarning: func(message string) { o.app.Warnf("%s", message) }}
	if opts.Detach {
		return o.detach(ctx, launches, opts)
	}
	if launches[0].Traits().Repeats && o.cmd.Flags().Changed("rm") && !o.rm {
		o.app.Warnf("--rm=false has no effect on Kuberhealthy v3, where a run that is kept repeats")
	}
	o.warnOfShortDeadline(ctx, checks)
	return o.await(ctx, len(launches), func(waiting khjob.WaitOptions) ([]*khjob.CheckRun, error) {
		opts.WaitOptions = waiting
		return o.cluster.Run(ctx, launches, opts)
	})
}

// prepare applies the supporting objects only once every check has proved valid, and then has the
// server try the runs, whose namespace may be among those objects.
func (o *runCommand) prepare(ctx context.Context, checks []*check.Check) ([]khjob.Launch, error) {
	err := o.connect(ctx)
	if err != nil {
		return nil, err
	}
	opts := khjob.PrepareOptions{
		SkipServer: true, ByExitCode: o.verdict == byExitCode, ReceiverImage: cmp.Or(o.receiverImage, os.Getenv(receiverEnv)),
	}
	if _, err := o.cluster.Prepare(ctx, checks, opts); err != nil {
		return nil, err
	}
	if o.eachNode {
		if opts.Nodes, err = o.cluster.Nodes(ctx, o.nodeSelector); err != nil {
			return nil, err
		}
	}
	if err := o.ensureSupport(ctx, checks); err != nil {
		return nil, err
	}
	opts.SkipServer = o.dryRun == client.DryRunClient
	return o.cluster.Prepare(ctx, checks, opts)
}

func (o *runCommand) ensureSupport(ctx context.Context, checks []*check.Check) error {
	// As in kubectl, an object with no namespace goes to the current one.
	err := o.cluster.Support(ctx, o.source.support, o.app.Namespace(), khjob.SupportOptions{
		Apply: o.applySupport, DryRun: o.dryRun,
		Done: func(name, state string) { o.app.Infof("%s %s%s", name, state, cli.DryRunSuffix(o.dryRun)) },
	})
	if err != nil || o.dryRun != client.DryRunServer || o.applySupport {
		return err
	}
	for _, c := range checks {
		if err := o.cluster.FindAccount(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// detach starts all runs or none: a later wait could not know that some are missing.
func (o *runCommand) detach(ctx context.Context, launches []khjob.Launch, opts khjob.RunOptions) error {
	progress := o.app.Progress()
	opts.OnProgress = func(run *khjob.CheckRun, state string) { progress.Update(0, 0, run.Name+": "+state) }
	runs, err := o.cluster.Run(ctx, launches, opts)
	progress.Done()
	if err != nil {
		o.remove(ctx, runs)
		return errors.Join(err, errors.Join(o.failures...))
	}
	return printStarted(o, runs, (*khjob.CheckRun).TypedName)
}

func (o *runCommand) warnOfShortDeadline(ctx context.Context, checks []*check.Check) {
	deadline, limited := ctx.Deadline()
	outlasts := func(c *check.Check) bool { return c.Timeout > time.Until(deadline) }
	i := slices.IndexFunc(checks, outlasts)
	if limited && i >= 0 && !o.cmd.Flags().Changed("timeout") {
		o.app.Warnf("%s may take %s, but the wait ends after %s: raise --timeout",
			checks[i].Name, text.Duration(checks[i].Timeout), text.Duration(waitTimeout))
	}
}

func (o *runCommand) printLaunches(launches []khjob.Launch) error {
	objects, err := each(launches, khjob.Launch.Object)
	if err != nil {
		return err
	}
	return printStarted(o, objects, func(object *unstructured.Unstructured) string {
		return launches[slices.Index(objects, object)].Traits().Runs.Noun + "/" + object.GetName()
	})
}

// printStarted tells people "NAME started" for each item, as kubectl does after a change.
func printStarted[T any](o *runCommand, items []T, name func(T) string) error {
	view := cli.View[T]{Name: name, Text: cli.EachLine(func(item T) []string {
		return []string{name(item) + " started" + cli.DryRunSuffix(o.dryRun)}
	})}
	if o.layout == oneObject {
		return view.PrintOne(o.output, items[0])
	}
	return view.PrintList(o.output, items)
}
