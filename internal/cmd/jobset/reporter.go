package jobset

import (
	"context"
	"sync"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// reporter shows progress, asks questions, and gives each warning once.
type reporter struct {
	app  *cli.App
	bar  *cli.Progress
	said sync.Map
}

func (r *reporter) progress(p model.Progress) { r.bar.Update(int(p.Done), int(p.Total), p.Message) }

// confirm asks whether to go ahead, and brings back the progress line that the question removes.
func (r *reporter) confirm(ctx context.Context, yes bool) error {
	err := r.app.Confirm(ctx, yes, "Go ahead?")
	r.bar = r.app.Progress()
	return err
}

func (r *reporter) warn(warnings ...string) {
	for _, warning := range warnings {
		if _, again := r.said.LoadOrStore(warning, true); !again {
			r.app.Warnf("%s", warning)
		}
	}
}

func (r *reporter) missing(gaps diagnosis.Gaps) {
	for _, what := range gaps.Strings() {
		r.warn("not shown: " + what)
	}
}
