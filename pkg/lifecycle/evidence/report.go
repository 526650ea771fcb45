package evidence

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Rules explain pods and other objects. Package lifecycle supplies them, so that one rule can follow
// a cause into an object of another kind without importing that kind's rules.
type Rules interface {
	Pod(*Subject) []diagnosis.Finding
	Object(*Reader, Object) Report
	// Refusal adds to the finding for a message with which the API server refused to create pods.
	Refusal(r *Reader, message string, f diagnosis.Finding) diagnosis.Finding
}

// ObjectRule explains the objects of one kind.
type ObjectRule func(*Reader, Object) Report

// Report says how an object is. It has at least one finding or one pod.
type Report struct {
	// State is a phrase such as "2 of 3 pods ready".
	State string
	// Findings holds the object's own root causes.
	Findings []diagnosis.Finding
	// Pods holds the pods that are not well and bear on the verdict.
	Pods []PodReport
}

// PodReport says how a pod is.
type PodReport struct {
	// Pod is the state that was explained, which for a pod that is gone is not its last.
	Pod      *corev1.Pod
	Findings []diagnosis.Finding

	// borrowedLogs are from other pods, and wantedLogs were not in the store.
	borrowedLogs diagnosis.Gaps
	wantedLogs   [][]LogKey
}

// MissingLogs lists the logs that could not be read. The store may have learnt why since the report was made.
func (p PodReport) MissingLogs(s *Store) diagnosis.Gaps {
	missing := p.borrowedLogs
	for _, runs := range p.wantedLogs {
		for _, key := range slices.Backward(runs) {
			if why := s.logFailures[key]; why != "" {
				missing.Add(key.gap(why))
				break
			}
		}
	}
	return missing
}

// Verdict is the worst of the findings.
func (p PodReport) Verdict() diagnosis.Verdict { return diagnosis.VerdictOf(p.Findings) }

// Unwell reports any verdict but Healthy.
func (p PodReport) Unwell() bool { return p.Verdict() != diagnosis.Healthy }

// Failing reports that verdict.
func (p PodReport) Failing() bool { return p.Verdict() == diagnosis.Failing }

// Verdict is the worst of the object's findings and its pods'.
func (r Report) Verdict() diagnosis.Verdict {
	worst := diagnosis.VerdictOf(r.Findings)
	for _, pod := range r.Pods {
		worst = worst.Worse(pod.Verdict())
	}
	return worst
}

// AllFindings returns the object's own findings, then one for each cause among its pods.
func (r Report) AllFindings() []diagnosis.Finding {
	var ofPods []diagnosis.Finding
	for _, pod := range r.Pods {
		for _, f := range pod.Findings {
			i := slices.IndexFunc(ofPods, func(g diagnosis.Finding) bool {
				return g.Cause == f.Cause && g.Container == f.Container
			})
			if i < 0 {
				ofPods = append(ofPods, f)
			} else if len(f.Evidence) > len(ofPods[i].Evidence) {
				ofPods[i] = f // this is the pod whose log was read
			}
		}
	}
	return slices.Concat(r.Findings, ofPods)
}

// maxChain is the most objects in one chain of causes.
const maxChain = 12

// enter returns a reader for explaining one more object, unless that closes a circle.
func (r *Reader) enter(key Key) (*Reader, bool) {
	if len(r.path) >= maxChain || slices.Contains(r.path, key) {
		return nil, false
	}
	inner := *r
	inner.path = append(slices.Clip(r.path), key)
	return &inner, true
}

// Explain applies the rules of the object's kind. It returns false if the object is being explained
// already, further up a chain of causes, or if that chain is too long.
func (r *Reader) Explain(obj Object) (Report, bool) {
	inner, ok := r.enter(KeyOf(obj))
	if !ok {
		return Report{}, false
	}
	return r.Rules.Object(inner, obj), true
}

// ExplainPod is [Reader.Explain] for a pod.
func (r *Reader) ExplainPod(pod *corev1.Pod) (PodReport, bool) {
	inner, ok := r.enter(KeyOf(pod))
	if !ok {
		return PodReport{}, false
	}
	p := inner.Subject(pod)
	findings := r.Rules.Pod(p)
	if r.Wants != nil {
		for _, runs := range p.wantedLogs {
			f, _ := FindingIn(findings, runs[0].Container)
			r.Wants.Logs = append(r.Wants.Logs, LogWant{Pod: p.Pod, Runs: runs, Cause: f.Cause})
		}
	}
	return PodReport{Pod: p.Pod, Findings: findings, borrowedLogs: p.borrowedLogs, wantedLogs: p.wantedLogs}, true
}

// ExplainPods returns the reports on those of the pods that can be explained and pass a test.
func (r *Reader) ExplainPods(pods []*corev1.Pod, keep func(PodReport) bool) []PodReport {
	var reports []PodReport
	for _, pod := range pods {
		if report, ok := r.ExplainPod(pod); ok && keep(report) {
			reports = append(reports, report)
		}
	}
	return reports
}

// FindingIn returns the first of the findings that lies in the container.
func FindingIn(findings []diagnosis.Finding, container string) (diagnosis.Finding, bool) {
	i := slices.IndexFunc(findings, func(f diagnosis.Finding) bool { return f.Container == container })
	if i < 0 {
		return diagnosis.Finding{}, false
	}
	return findings[i], true
}
