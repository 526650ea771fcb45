package kueue

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that the rules in this file find.
var (
	CausePending = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-pending", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "The object is in one of Kueue's queues, and nothing but its turn is known to hold it.",
		Fix:     "Wait. Under StrictFIFO, look at the Workloads that are ahead of it.",
	})
	CauseDeactivated = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-deactivated", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The Workload has spec.active false: someone suspended it, it ran past its maximum time, " +
			"it was evicted too often, or an admission check rejected it.",
		Fix: "Mend what the evidence names, then set spec.active to true. For a JobSet, `kubectl jobset resume` does that.",
	})
	CauseAdmissionCheck = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-admission-check", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "The Workload has its quota, and waits for an admission check, such as one that provisions nodes.",
		Fix:     "Wait, or look at the controller that the AdmissionCheck names.",
	})
	CauseNoWorkload = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-no-workload", Area: diagnosis.Queueing, Verdict: diagnosis.Failing,
		Meaning: "The object is held for Kueue, and Kueue has made no Workload for it, so it is in no queue.",
		Fix: "Check its priority class and its number of pod templates, and that Kueue runs and manages " +
			"this kind and namespace.",
	})
	CauseGroupIncomplete = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-group-incomplete", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "The pod is one of a group, which Kueue queues only when all its pods exist and agree.",
		Fix:     "Create the other pods, or correct the annotation kueue.x-k8s.io/pod-group-total-count.",
	})
)

// Explain says why Kueue holds an object. The verdict is Waiting if it will start by itself; if it
// never will, the finding is Failing and permanent. There is none for an admitted object.
func Explain(s *State, now time.Time) (diagnosis.Finding, bool) {
	w := Current(s.Workloads)
	switch {
	case w == nil:
		return s.withoutWorkload(now), true
	case w.Admitted():
		return diagnosis.Finding{}, false
	}
	e := &explainer{State: s, w: w, now: now}
	f := e.inLine()
	rules := []func() (diagnosis.Finding, bool){e.deactivated, e.evicted, e.awaitingCheck, e.unusableQueue, e.shortOfQuota}
	for _, rule := range rules {
		found, ok := rule()
		// An eviction is why it stopped, but what bars its return matters more.
		if ok && (f.Cause == CausePending || found.Permanent && !f.Permanent) {
			f = found
		} else if ok && !f.Permanent {
			f = f.Because(diagnosis.SourceQueue, found.Summary).Citing(found.Evidence...)
		}
	}
	if refusal := w.Refusal(); refusal != "" && f.Cause != CausePending {
		f = f.Because(diagnosis.SourceStatus, "Kueue says: "+refusal)
	}
	return f.Because(diagnosis.SourceQueue, History(w)).Try(e.kubectl("describe", workloadType, w.Name)), true
}

// workloadType has its group, since Kubernetes has a Workload of its own from 1.35.
const workloadType = "workloads." + Group

type explainer struct {
	*State
	w   *Workload
	now time.Time
}

func (s *State) kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(s.Object.GetNamespace(), args...)
}

func (e *explainer) inLine() diagnosis.Finding {
	f := diagnosis.Found(CausePending, "it waits for its turn in queue %q", e.Queue())
	if refusal := e.w.Refusal(); refusal != "" {
		f = diagnosis.Found(CausePending, "it waits in queue %q: %s", e.Queue(), refusal)
	}
	return f.Because(diagnosis.SourceQueue, e.ahead())
}

func (e *explainer) deactivated() (diagnosis.Finding, bool) {
	if e.w.Active() {
		return diagnosis.Finding{}, false
	}
	// Pods may take minutes to stop, and the resize waits for them.
	const resizePatience = 15 * time.Minute
	why := ""
	since, err := time.Parse(time.RFC3339, e.w.Annotations[AnnotationResizing])
	evicted := e.w.Condition(ConditionEvicted)
	_, reason, byKueue := strings.Cut(evicted.Message, "deactivated due to ")
	switch {
	case byKueue && evicted.Status == metav1.ConditionTrue:
		why = " due to " + reason
	case err == nil && e.now.Sub(since) < resizePatience:
		return diagnosis.Found(CausePending, "it is out of queue %q while it is resized", e.Queue()), true
	case err == nil:
		why = " for a resize that was interrupted"
	}
	resume := e.Resume
	if resume.IsZero() {
		resume = e.kubectl("patch", workloadType, e.w.Name, "--type=merge", "-p", `{"spec":{"active":true}}`).Changing()
	}
	f := diagnosis.Found(CauseDeactivated, "its Workload was deactivated%s, and stays out of queue %q until it is activated",
		why, e.Queue()).
		Becausef(diagnosis.SourceSpec, "Workload %s has spec.active false", e.w.Name)
	return e.withChecks(f).Try(resume), true
}

func (e *explainer) awaitingCheck() (diagnosis.Finding, bool) {
	open := e.w.openChecks()
	if !e.w.keepsQuota() || len(open) == 0 {
		return diagnosis.Finding{}, false
	}
	f := diagnosis.Found(CauseAdmissionCheck, "it has its quota in queue %q, and waits for the admission check %s",
		e.Queue(), open[0].Name)
	return e.withChecks(f).Try(diagnosis.Kubectl("", "describe", "admissioncheck", open[0].Name)), true
}

func (e *explainer) withChecks(f diagnosis.Finding) diagnosis.Finding {
	for _, check := range e.w.openChecks() {
		fact := fmt.Sprintf("admission check %s is %s: %s", check.Name, check.State, check.Message)
		f = f.Because(diagnosis.SourceQueue, strings.TrimSuffix(fact, ": "))
	}
	return f
}

// mostPodSets is how many pod templates a Workload can have in Kueue v0.17. Later versions take more.
const mostPodSets = 8

// KueuePods lists Kueue's own pods, in the namespace that its releases use.
func KueuePods() diagnosis.Command { return diagnosis.Kubectl("kueue-system", "get", "pods") }

func (s *State) withoutWorkload(now time.Time) diagnosis.Finding {
	// Kueue says nothing when it cannot make a Workload, so only time tells.
	const patience = 10 * time.Second
	latest := s.Object.GetCreationTimestamp().Time
	var refusal string
	for _, event := range s.Events {
		switch event.Reason {
		case "ErrWorkloadCompose":
			refusal = event.Reason + ": " + event.Message
		case "DeletedWorkload", "Stopped":
			latest = podfacts.Latest(latest, podfacts.LastSeen(event))
		}
	}
	group := s.Object.GetLabels()[LabelPodGroup]
	switch {
	case s.WorkloadsKnown && s.MissingClass != "":
		return noClass(s.MissingClass)
	case group != "" && (s.WorkloadsKnown || refusal != ""):
		return diagnosis.Found(CauseGroupIncomplete, "Kueue queues it only when all %s pods of its group %q exist",
			cmp.Or(s.Object.GetAnnotations()[Group+"/pod-group-total-count"], "the"), group).
			Because(diagnosis.SourceEvent, refusal).Try(s.kubectl("get", "pods", "-l", LabelPodGroup+"="+group))
	case !s.WorkloadsKnown || now.Sub(latest) < patience:
		return diagnosis.Found(CausePending, "Kueue has not admitted it from queue %q", s.Queue()).
			Try(s.kubectl("describe", workloadType, "-l", LabelJobUID+"="+string(s.Object.GetUID())))
	case s.PodSets > mostPodSets:
		return diagnosis.Found(CauseNoWorkload,
			"Kueue has made no Workload for it: it has %d pod templates, and a Workload takes at most %d",
			s.PodSets, mostPodSets).Final()
	}
	return diagnosis.Found(CauseNoWorkload,
		"Kueue has made no Workload for it, so it is not in queue %q: Kueue is down, or does not manage it", s.Queue()).
		Because(diagnosis.SourceEvent, refusal).Try(KueuePods())
}
