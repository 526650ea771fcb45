package khjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

const (
	// waitTimeout is a safety net: a run ends by its own timeout.
	waitTimeout = time.Hour
	// cleanUpTime and evidenceTime bound what is still done once the wait has ended.
	cleanUpTime, evidenceTime = 30 * time.Second, 15 * time.Second
	// manyRuns is where progress stops telling of each run.
	manyRuns = 25
)

// layout is how results are printed.
type layout int

const (
	asList layout = iota
	oneObject
	byNode
)

// gate is what run and wait share: waiting, reporting, cleaning up and the exit code.
type gate struct {
	*connection
	cmd    *cobra.Command
	output *cli.Output
	layout layout
	// owner says that this process started the runs, and so must not leave them doing harm.
	owner bool

	logs, rm    bool
	junit, dump string
	// reported says that the JUnit file holds this command's results.
	reported bool

	mu       sync.Mutex
	failures []error
}

func addGate(connection *connection, cmd *cobra.Command, rmUsage string) *gate {
	g := &gate{connection: connection, cmd: cmd, output: connection.app.AddOutput(cmd)}
	cmd.Flags().BoolVar(&g.logs, "logs", false, "Print the checkers' logs as they are written, with credentials masked")
	cmd.Flags().BoolVar(&g.rm, "rm", false, rmUsage)
	cmd.Flags().StringVar(&g.junit, "junit", "", "Write a JUnit report to this `file`, also if the command fails")
	cli.AddDump(cmd, &g.dump)
	cli.DurationVar(cmd, &connection.startTimeout, "start-timeout", backend.DefaultStartTimeout,
		"Give up on a run that no controller has started after this long")
	cmd.SetFlagErrorFunc(reportFlagError)
	return g
}

// await follows that many runs and returns the command's outcome.
func (g *gate) await(ctx context.Context, count int, follow func(khjob.WaitOptions) ([]*khjob.CheckRun, error)) error {
	progress := g.app.Progress()
	runs, waitErr := follow(g.waitOptions(ctx, progress, count))
	progress.Done()
	code := worstCode(runs)
	if !allOver(runs) && cli.IsTimeout(ctx) {
		code = cli.Worst(code, cli.TimedOut)
	}
	interrupted := waitErr != nil && !cli.IsTimeout(ctx)
	if !interrupted {
		g.gatherEvidence(ctx, runs, code)
	}
	if g.junit != "" {
		g.reported = true
		g.fail(writeJUnit(g.junit, runs))
	}

	removable := slices.DeleteFunc(slices.Clone(runs), func(run *khjob.CheckRun) bool { return !g.removesNow(run) })
	for _, run := range removable {
		run.ForgetNextSteps()
	}
	g.fail(g.print(runs))
	g.remove(ctx, removable)
	return g.outcome(runs, code, waitErr)
}

func (g *gate) print(runs []*khjob.CheckRun) error {
	results := resultWriter{app: g.app, logs: !g.logs}
	switch g.layout {
	case oneObject:
		return results.view().PrintOne(g.output, runs[0])
	case byNode:
		return results.nodeView(g.output).PrintList(g.output, runs)
	default:
		return results.view().PrintList(g.output, runs)
	}
}

func (g *gate) waitOptions(ctx context.Context, progress *cli.Progress, count int) khjob.WaitOptions {
	var done atomic.Int32
	show := func(run *khjob.CheckRun, state string) {
		switch {
		case count == 1:
			progress.Update(0, 0, run.Name+": "+state)
		case count <= manyRuns:
			progress.Update(int(done.Load()), count, run.Name+": "+state)
		}
	}
	opts := khjob.WaitOptions{OnProgress: show, Removes: g.removes}
	opts.OnDone = func(run *khjob.CheckRun) {
		finished := int(done.Add(1))
		if count > manyRuns {
			progress.Count(finished, count, "finished")
		} else if count > 1 || !g.output.Human() {
			show(run, string(run.Verdict))
		}
		// It would repeat, or slow the others, while those are waited for.
		traits := g.cluster.Backend(run.API).Traits()
		if finished < count && (traits.Repeats || traits.SlowedByRuns) && g.removesNow(run) {
			g.removeOne(ctx, run, count <= manyRuns)
		}
	}
	if g.logs {
		opts.OnLog = g.printLog
	}
	return opts
}

func (g *gate) printLog(line khjob.LogLine) {
	prefix, to := line.Run.Name, g.app.Out
	if !line.Sole {
		prefix += "/" + line.Container
	}
	if !g.output.Human() {
		to = g.app.Err
	}
	printLogLine(to, prefix, line.Text)
}

func (g *gate) gatherEvidence(ctx context.Context, runs []*khjob.CheckRun, code cli.Code) {
	ctx, cancel := grace.Period(ctx, evidenceTime)
	defer cancel()
	client.Bulk(ctx, runs, client.BulkOptions[*khjob.CheckRun]{}, func(run *khjob.CheckRun) error {
		if !run.Verdict.Over() {
			g.cluster.Diagnose(ctx, run)
		}
		return nil
	})
	if cli.WantsDump(code) {
		report.Dump(ctx, g.app, khjob.Evidence(g.dump, runs))
	}
}

// fail notes an error that makes the command exit 1 once it has done all else.
func (g *gate) fail(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failures = append(g.failures, err)
}

func (g *gate) outcome(runs []*khjob.CheckRun, code cli.Code, waitErr error) error {
	var open []*khjob.CheckRun
	for _, run := range runs {
		switch {
		case run.Removed || !run.Started():
		case !run.Verdict.Over():
			open = append(open, run)
		case g.leftToCleanUp(run) && g.removes(run):
			g.app.Infof("%s is left while its checker cleans up, and expires by itself", run.TypedName())
		case g.rm && !g.removes(run):
			g.app.Warnf("%s is left: %s", run.TypedName(), backend.ErrNotManaged)
		case g.owner && run.Verdict == khjob.Unknown && run.Outcome().Stuck:
			g.app.Infof("%s is left in place, and a controller may yet start or finish it", run.TypedName())
		}
	}
	err := waitErr
	if failure := errors.Join(g.failures...); failure != nil {
		err = cli.Exitf(cli.Failed, "%w", failure)
	} else if err == nil || errors.Is(err, context.DeadlineExceeded) && (code == cli.Unhealthy || allOver(runs)) {
		err = cli.Exit(code)
	}
	if len(open) == 0 {
		return err
	}
	return cli.Unfinished(err, stillRunning(open), waitCommandFor(open))
}

func allOver(runs []*khjob.CheckRun) bool {
	return !slices.ContainsFunc(runs, func(run *khjob.CheckRun) bool { return !run.Verdict.Over() })
}

func stillRunning(runs []*khjob.CheckRun) string {
	if len(runs) == 1 {
		return runs[0].Name + " is still under way"
	}
	return fmt.Sprintf("%d runs are still under way", len(runs))
}

// waitCommandFor picks the runs up again, if they share a namespace.
func waitCommandFor(runs []*khjob.CheckRun) diagnosis.Command {
	words := []string{"khjob", "wait"}
	for _, run := range runs {
		if run.Namespace != runs[0].Namespace {
			return diagnosis.Kubectl("", "khjob", "list", "-A")
		}
		words = append(words, run.Name)
	}
	return diagnosis.Kubectl(runs[0].Namespace, words...)
}
