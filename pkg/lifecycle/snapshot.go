package lifecycle

import (
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Snapshot holds pods, other objects and the evidence about them. The zero value is empty and ready
// to use. It may be read from many goroutines once nothing is added any more.
type Snapshot struct{ evidence.Store }

// Reader applies this package's rules to the snapshot at the time now. The snapshot may be nil.
func (s *Snapshot) Reader(now time.Time) *evidence.Reader {
	if s == nil {
		s = &Snapshot{}
	}
	return &evidence.Reader{Store: &s.Store, Now: now, Rules: allRules{}}
}

// Log is the output of one run of a container, as AddLog takes it.
type Log = evidence.Log
