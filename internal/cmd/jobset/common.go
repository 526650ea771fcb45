package jobset

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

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

// printOne prints the result about one JobSet, for people with write.
func printOne[T any](output *cli.Output, ref client.Ref, result T, write func(io.Writer) error) error {
	return cli.View[T]{
		Name: func(T) string { return objectName(ref) },
		Text: func(w io.Writer, _ []T) error { return write(w) },
	}.PrintOne(output, result)
}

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

// unfinished hands the state and the next command of an interrupted change to the exit handler.
func unfinished(err error) error {
	if stopped, ok := errors.AsType[*model.UnfinishedError](err); ok {
		return cli.Unfinished(stopped.Err, stopped.State, stopped.Command)
	}
	return err
}
