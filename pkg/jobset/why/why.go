package why

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Diagnosis says how a JobSet is and why.
type Diagnosis struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the JobSet.
	Metadata client.Ref `json:"metadata"`
	// Verdict is the worst of the findings.
	Verdict diagnosis.Verdict `json:"verdict"`
	// State is the one that "list" shows.
	State model.State `json:"state"`
	// Restarts counts the restarts of the JobSet and of its single Jobs.
	Restarts int32 `json:"restarts"`
	// Findings holds root causes only, and is never empty. What blocks a restart comes first, then
	// the failures by age.
	Findings []diagnosis.Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Explain names the first failure of a JobSet, or whatever else keeps it from running.
func Explain(ctx context.Context, c *client.Client, target model.Target) (*Diagnosis, error) {
	s, missing, err := model.Inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	d := Diagnose(ctx, c, s, Options{})
	missing.Add(d.Missing...)
	d.Missing = missing
	return d, ctx.Err()
}

// Options tune Diagnose.
type Options struct {
	Observed Observed
	// Brief leaves out what is costly to read: logs, the events of earlier attempts,
	// and who holds a queue's quota.
	Brief bool
}

// Diagnose collects the rest of the evidence. What cannot be read is listed as missing.
func Diagnose(ctx context.Context, c *client.Client, s *model.Snapshot, opts Options) *Diagnosis {
	return gather(ctx, c, s, opts).decide()
}

// A rule returns no findings to let the next one try.
type rule func(*facts) []diagnosis.Finding

// Earlier rules find the causes whose symptoms later ones would report.
var rules = []rule{
	unfinishedReplacement, completed, failed, deleting, queued, jobsNotVisible,
	creationRefused, controllerAbsent, restartBlocked, reconcileStalled, suspended,
	restartLoop, beingRestarted, podsNotReady, beyondQuota, podsGated, awaitingDependency, underWay,
}

func (f *facts) decide() *Diagnosis {
	d := &Diagnosis{
		TypeMeta: client.TypeMeta("JobSetDiagnosis"), Metadata: client.RefOf(f.JobSet),
		State: f.Summarize().State, Restarts: f.JobSet.Restarts(), Missing: f.missing,
	}
	for _, rule := range rules {
		d.Findings = rule(f)
		if len(d.Findings) > 0 {
			break
		}
	}
	d.Verdict = diagnosis.VerdictOf(d.Findings)
	return d
}
