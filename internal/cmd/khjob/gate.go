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
)

const (
	// waitTimeout is a safety net: a run ends by its own timeout.
	waitTimeout = time.Hour
	// cleanUpTime and evidenceTime bound what is still done once the wait has ended.
	cleanUpTime, evidenceTime = 20 * time.Second, 15 * time.Second
)

// gate is what run and wait share: waiting, reporting, cleaning up and the exit code.
type gate struct {
	app     *cli.App
	cmd     *cobra.Command
	output  *cli.Output
	cluster *khjob.Cluster
	// owner says that this process started the runs, and so must not leave them repeating.
	owner bool

	logs, rm    bool
	junit, dump string

	mu       sync.Mutex
	failures []error
}

func addGate(connection *connection, cmd *cobra.Command, rmUsage string) *gate {
	g := &gate{app: connection.app, cmd: cmd, output: connection.app.AddOutput(cmd)}
	cmd.Flags().BoolVar(&g.logs, "logs", false, "Print the checkers' logs as they are written")
	cmd.Flags().BoolVar(&g.rm, "rm", false, rmUsage)
	cmd.Flags().StringVar(&g.junit, "junit", "", "Write a JUnit report to this `file`")
	cli.AddDump(cmd, &g.dump)
	cli.DurationVar(cmd, &connection.startTimeout, "start-timeout", khjob.DefaultStartTimeout, "Give up on a run that no controller has started after this long")
	return g
}

// beginReport proves the path of the JUnit report before a run is started or removed, and keeps a
// killed process from leaving an earlier success standing.
func (g *gate) beginReport(runs []*khjob.CheckRun) error {
	if g.junit == "" {
		return nil
	}
	return writeJUnit(g.junit, runs)
}

// await waits for the runs and returns the command's outcome. single prints an object, not a List.
func (g *gate) await(ctx context.Context, runs []*khjob.CheckRun, single bool) error {
	runs, waitErr := g.wait(ctx, runs)
	code := cli.OK
	for _, run := range runs {
		if !run.Verdict.Over() && cli.IsTimeout(ctx) {
			code = cli.Worst(code, cli.TimedOut)
		}
		code = cli.Worst(code, exitCode(run.Verdict))
	}
	if interrupted := waitErr != nil && !cli.IsTimeout(ctx); !interrupted {
		g.gatherEvidence(ctx, runs, code)
	}
	if g.junit != "" {
		g.fail(writeJUnit(g.junit, runs))
	}

	doomed := slices.DeleteFunc(slices.Clone(runs), func(run *khjob.CheckRun) bool { return !g.removes(run) })
	for _, run := range doomed {
		forgetNextSteps(run)
	}
	view := resultView(g.app, !g.logs)
	if single {
		g.fail(view.PrintOne(g.output, runs[0]))
	} else {
		g.fail(view.PrintList(g.output, runs))
	}
	g.remove(ctx, doomed)
	return g.outcome(runs, code, waitErr)
}

func (g *gate) wait(ctx context.Context, runs []*khjob.CheckRun) ([]*khjob.CheckRun, error) {
	progress := g.app.Progress()
	defer progress.Done()
	var done atomic.Int32
	show := func(run *khjob.CheckRun, state string) {
		if len(runs) == 1 {
			progress.Update(0, 0, run.Name+": "+state)
		} else {
			progress.Update(int(done.Load()), len(runs), run.Name+": "+state)
		}
	}
	opts := khjob.WaitOptions{
		OnProgress: func(run *khjob.CheckRun) { show(run, run.Summary) },
		OnDone: func(run *khjob.CheckRun) {
			done.Add(1)
			if len(runs) > 1 || !g.output.Human() {
				show(run, string(run.Verdict))
			}
			// It would repeat while the others are waited for.
			if run.API == khjob.V3 && g.removes(run) && int(done.Load()) < len(runs) {
				g.remove(ctx, []*khjob.CheckRun{run})
			}
		},
	}
	if g.logs {
		opts.OnLog = g.printLog
	}
	return g.cluster.Wait(ctx, runs, opts)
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

func (g *gate) removes(run *khjob.CheckRun) bool {
	chosen := g.cmd.Flags().Changed("rm")
	switch {
	case run.API == khjob.V3:
		return run.Managed && (g.owner || run.Verdict.Over() && (g.rm || !chosen))
	case chosen:
		return g.rm && (g.owner || run.Verdict.Over())
	}
	// Kuberhealthy never reaps such a run, and its status page fails while the run exists.
	return g.owner && run.Verdict == khjob.Errored
}

// forgetNextSteps drops the suggestions that would find the run gone.
func forgetNextSteps(run *khjob.CheckRun) {
	for i, finding := range run.Findings {
		run.Findings[i].Next = slices.DeleteFunc(finding.Next, func(c diagnosis.Command) bool {
			return slices.Contains(c.Args, run.Name) || c.Target.Kind == "Pod"
		})
	}
}

func (g *gate) remove(ctx context.Context, runs []*khjob.CheckRun) {
	ctx, cancel := grace.Period(ctx, cleanUpTime)
	defer cancel()
	client.Bulk(ctx, runs, client.BulkOptions[*khjob.CheckRun]{}, func(run *khjob.CheckRun) error {
		if run.Removed {
			return nil
		}
		switch err := g.cluster.Remove(ctx, run); {
		case err == nil:
			g.app.Infof("removed %s", runName(run))
		case errors.Is(err, khjob.ErrTerminating):
			g.app.Warnf("%s", err)
		case run.API == khjob.V3:
			g.fail(fmt.Errorf("%s repeats until it is deleted: %w", runName(run), err))
		case g.rm:
			g.fail(err)
		default:
			g.app.Warnf("%s", cli.Explain(err))
		}
		return nil
	})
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
		case run.Removed:
		case !run.Verdict.Over():
			open = append(open, run)
		case run.API == khjob.V3 && !run.Managed && g.rm:
			g.app.Warnf("%s is left: %s", runName(run), khjob.ErrNotManaged)
		case g.owner && run.Verdict == khjob.Unknown:
			g.app.Infof("%s is left in place, and a controller may yet start or finish it", runName(run))
		}
	}
	err := waitErr
	if failure := errors.Join(g.failures...); failure != nil {
		err = cli.Exitf(cli.Failed, "%w", failure)
	} else if err == nil || errors.Is(err, context.DeadlineExceeded) && code == cli.Unhealthy {
		err = cli.Exit(code)
	}
	if len(open) == 0 {
		return err
	}
	return cli.Unfinished(err, stillRunning(open), waitCommandFor(open))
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
