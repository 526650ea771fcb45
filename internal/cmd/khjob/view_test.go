package khjob

import (
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func TestListFits100Columns(t *testing.T) {
	run := &khjob.CheckRun{Ref: client.Ref{Namespace: "shop-staging-eu", Name: "deployment-rollout-check-x7k2p"}}
	row := run.Name + "   Errored   DURATION   9m59s   "
	for withNamespace, start := range map[bool]string{false: row, true: run.Namespace + "   " + row} {
		if line := start + strings.Repeat("m", messageWidth([]*khjob.CheckRun{run}, withNamespace)); len(line) != 100 {
			t.Errorf("%d columns: %s", len(line), line)
		}
	}
}
