package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/redact"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// masked hides the secret values of an object's own spec, which messages may quote. A finding has
// already hidden those that show by their form.
func masked(f diagnosis.Finding, known secrets.Masker) diagnosis.Finding {
	if known.Len() == 0 {
		return f
	}
	f.Summary, f.Evidence = known.Mask(f.Summary), slices.Clone(f.Evidence)
	for i := range f.Evidence {
		f.Evidence[i].Text = known.Mask(f.Evidence[i].Text)
	}
	if f.Root != nil {
		f.Root = new(*f.Root)
		f.Root.Summary = known.Mask(f.Root.Summary)
	}
	return f
}

// maskedReport hides the secret values of the object's pod templates, which a webhook's refusal may quote.
func maskedReport(report evidence.Report, obj evidence.Object) evidence.Report {
	if len(report.Findings) == 0 || !workload.MayOwnPods(evidence.KindOf(obj)) {
		return report
	}
	known := redact.Known(obj)
	report.Findings = slices.Clone(report.Findings)
	for i, f := range report.Findings {
		report.Findings[i] = masked(f, known)
	}
	return report
}

// maskLongMessages comes before the rules, which may shorten a message: a secret that has been cut
// is no longer recognised.
func maskLongMessages(p *evidence.Subject, known func() secrets.Masker) {
	const neverCut = 120
	atRisk := func(message string) bool { return len(message) > neverCut && known().Len() > 0 }
	for i, e := range p.Events {
		if e.Warning && atRisk(e.Message) {
			p.Events[i].Message = known().Mask(e.Message)
		}
	}
	if !slices.ContainsFunc(containerMessages(p.Pod), func(message *string) bool { return atRisk(*message) }) {
		return
	}
	p.Pod = p.DeepCopy()
	for _, message := range containerMessages(p.Pod) {
		*message = known().Mask(*message)
	}
}

func containerMessages(pod *corev1.Pod) (messages []*string) {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			c := &statuses[i]
			if c.State.Waiting != nil {
				messages = append(messages, &c.State.Waiting.Message)
			}
			for _, run := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
				if run != nil {
					messages = append(messages, &run.Message)
				}
			}
		}
	}
	return messages
}
