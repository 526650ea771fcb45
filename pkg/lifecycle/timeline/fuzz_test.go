package timeline_test

import (
	"cmp"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

// The limit is read as every duration is, so this covers those too.
func FuzzParseSLO(f *testing.F) {
	for _, seed := range []string{"p99=5s", "pull:p99.9=1d12h", "max=0", "to-ready:MAX=.5d1m0.5s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		slo, err := timeline.ParseSLO(written)
		if err != nil {
			return
		}
		slo.Stage = cmp.Or(slo.Stage, timeline.StageToReady)
		if again, err := timeline.ParseSLO(slo.String()); err != nil || again != slo || slo.Limit < 0 {
			t.Errorf("%q is read as %v, and that as %v, %v", written, slo, again, err)
		}
	})
}
