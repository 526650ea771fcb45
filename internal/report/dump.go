package report

import (
	"context"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// dumpLimit bounds a dump that follows a command's own deadline.
const dumpLimit = time.Minute

// Dump is --dump: it writes the evidence if opts.Dir is set, even after ctx has ended, and says so
// on stderr. A failure is a warning, so that the command keeps the exit code of its outcome.
func Dump(ctx context.Context, app *cli.App, opts record.DumpOptions) {
	c, err := app.Client()
	if opts.Dir == "" || err != nil {
		return
	}
	ctx, cancel := grace.Period(ctx, dumpLimit)
	defer cancel()
	result, err := record.Dump(ctx, c, opts)
	if err != nil {
		app.Warnf("%v", err)
		return
	}
	DumpGaps(app, result)
	app.Infof("evidence written to %s (%s, %s)", opts.Dir, text.Count(result.Pods, "pod"), text.Count(result.Logs, "log"))
}

// DumpGaps warns of what a dump lacks.
func DumpGaps(app *cli.App, result *record.DumpResult) {
	const shown = 5
	for i, what := range result.Missing {
		if i == shown {
			app.Warnf("not in the dump: %d more, listed in its dump.json", len(result.Missing)-shown)
			break
		}
		app.Warnf("not in the dump: %s", what)
	}
}
