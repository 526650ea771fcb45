package endpoint

import (
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func TestCompleteDerivesTheMissingCPUFigure(t *testing.T) {
	started := time.Now()
	at := func(seconds time.Duration, nanoCores uint64, total time.Duration) provider.Usage {
		return provider.Usage{Time: started.Add(seconds * time.Second), NanoCores: nanoCores, CPUTime: total}
	}
	for name, c := range map[string]struct{ sample, last, want provider.Usage }{
		"first rate":      {at(10, 5e8, 0), provider.Usage{}, at(10, 5e8, 5*time.Second)},
		"later rate":      {at(20, 1e8, 0), at(10, 5e8, 5*time.Second), at(20, 1e8, 6*time.Second)},
		"first total":     {at(10, 0, 2*time.Second), provider.Usage{}, at(10, 2e8, 2*time.Second)},
		"idle since":      {at(20, 0, 2*time.Second), at(10, 2e8, 2*time.Second), at(20, 0, 2*time.Second)},
		"the same sample": {at(10, 0, 2*time.Second), at(10, 2e8, 2*time.Second), at(10, 2e8, 2*time.Second)},
	} {
		if got := complete(c.sample, c.last, started); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
