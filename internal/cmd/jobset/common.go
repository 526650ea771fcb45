package jobset

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// changeTimeout leaves time for a node to join and a large image to be pulled.
const changeTimeout = 10 * time.Minute

var oneName = cli.Args(1, 1, "a JobSet name")

func names(args []string) ([]string, error) { return cli.Names(args, "jobset", "jobsets") }

// connect resolves the one JobSet that a command names.
func connect(app *cli.App, args []string) (*client.Client, model.Target, error) {
	named, err := names(args)
	if err != nil {
		return nil, model.Target{}, err
	}
	c, err := app.Client()
	return c, model.Target{Namespace: app.Namespace(), Name: named[0]}, err
}

func objectName(ref client.Ref) string { return "jobset/" + text.Line(ref.Name) }

// completeNames also offers a JobSet that exists only as an unfinished replacement.
func completeNames(app *cli.App) cobra.CompletionFunc {
	return app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) (found []string, err error) {
		summaries, err := jobset.List(ctx, c, jobset.ListOptions{Namespace: app.Namespace()})
		for _, summary := range summaries {
			found = append(found, summary.Metadata.Name)
		}
		return found, err
	})
}

func addReplicatedJob(app *cli.App, cmd *cobra.Command, target *string, usage string) {
	cmd.Flags().StringVarP(target, "replicated-job", "r", "", usage)
	complete := func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) (found []string, err error) {
			named, err := names(args)
			if err != nil {
				return nil, err
			}
			summaries, err := jobset.List(ctx, c, jobset.ListOptions{Namespace: app.Namespace(), Names: named})
			for _, summary := range summaries {
				for _, rjob := range summary.ReplicatedJobs {
					found = append(found, rjob.Name)
				}
			}
			return found, err
		})(cmd, nil, typed)
	}
	_ = cmd.RegisterFlagCompletionFunc("replicated-job", complete)
}

func showProgress(bar *cli.Progress, p model.Progress) {
	bar.Update(int(p.Done), int(p.Total), p.Message)
}

// unfinished hands the state and the next command of an interrupted change to the exit handler.
func unfinished(err error) error {
	if stopped, ok := errors.AsType[*model.UnfinishedError](err); ok {
		return cli.Unfinished(stopped.Err, stopped.State, stopped.Command)
	}
	return err
}

// warner gives each warning once.
type warner struct {
	app  *cli.App
	said sync.Map
}

func (w *warner) warn(warnings ...string) {
	for _, warning := range warnings {
		if _, again := w.said.LoadOrStore(warning, true); !again {
			w.app.Warnf("%s", warning)
		}
	}
}

func (w *warner) missing(gaps diagnosis.Gaps) {
	for _, what := range gaps.Strings() {
		w.warn("not shown: " + what)
	}
}
