package khjob

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func TestListFits100Columns(t *testing.T) {
	run := &khjob.CheckRun{Ref: client.Ref{Namespace: "shop-staging-eu", Name: "deployment-rollout-check-x7k2p"}, Verdict: khjob.Errored}
	row := run.Name + "   Errored   DURATION   "
	for withNamespace, start := range map[bool]string{false: row, true: run.Namespace + "   " + row} {
		scope := &cli.Scope{AllNamespaces: withNamespace}
		columns := withMessage([]*khjob.CheckRun{run}, namespaceColumn(scope), nameColumn, verdictColumn, durationColumn, wide(podColumn))
		if width := len(start) + columns[len(columns)-1].MaxWidth; width != 100 {
			t.Errorf("%d columns after %q", width, start)
		}
	}
}
