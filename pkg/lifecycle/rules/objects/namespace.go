package objects

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// CauseNamespaceStuck is found in a Namespace that is being deleted.
var CauseNamespaceStuck = diagnosis.Declare(diagnosis.Declaration{
	ID: "namespace-stuck", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
	Meaning: "The Namespace cannot go, because an API does not answer or refuses to delete its content",
	Fix:     "Repair that API or webhook, or remove its registration if it is gone for good",
})

// ExplainNamespace is the rule for a Namespace. It judges its deletion, and not what runs in it.
func ExplainNamespace(r *evidence.Reader, obj evidence.Object) evidence.Report {
	ns, ok := obj.(*corev1.Namespace)
	if !ok {
		return workload.ExplainAny(r, obj)
	}
	if ns.DeletionTimestamp == nil {
		f := diagnosis.Found(diagnosis.CauseHealthy, "Active; what runs in it is not judged")
		return only("Active", f.Try(diagnosis.Kubectl(ns.Name, "vk", "pod", "why")))
	}
	n := namespace{ns, r}
	stuck := r.ExplainPods(n.terminatingPods(), evidence.PodReport.Failing)
	report := evidence.Report{State: "Terminating", Findings: n.apiFailures(), Pods: stuck}
	if f, ok := n.finalizers(); ok {
		report.Findings = append(report.Findings, f)
	}
	if report.Findings == nil && report.Pods == nil {
		remaining := errtext.After(n.message(corev1.NamespaceContentRemaining), "remaining: ")
		f := diagnosis.Found(workload.CauseTerminating, "%s",
			text.Labelled("it has been terminating for "+n.age(), remaining))
		report.Findings = f.Try(describe(ns)).Alone()
	}
	return report
}

type namespace struct {
	*corev1.Namespace
	*evidence.Reader
}

func (n namespace) age() string { return evidence.Span(n.DeletionTimestamp.Time, n.Now) }

// message is empty unless the condition holds.
func (n namespace) message(kind corev1.NamespaceConditionType) string {
	for _, c := range n.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

var failedGroup = regexp.MustCompile(`([a-z0-9.-]+)/(v\w+): `)

func (n namespace) apiFailures() []diagnosis.Finding {
	var found []diagnosis.Finding
	if message := n.message(corev1.NamespaceDeletionDiscoveryFailure); message != "" {
		f := diagnosis.Found(CauseNamespaceStuck, "terminating for %s, as an API does not answer: %s",
			n.age(), errtext.Gist(errtext.After(message, "server APIs: "))).Because(diagnosis.SourceStatus, message)
		if m := failedGroup.FindStringSubmatch(message); m != nil {
			f = throughAPI(n.Reader, m[2]+"."+m[1], f)
		}
		found = append(found, f.Try(describe(n.Namespace)))
	}
	for _, kind := range []corev1.NamespaceConditionType{
		corev1.NamespaceDeletionContentFailure, corev1.NamespaceDeletionGVParsingFailure,
	} {
		// The controller reports pods that outlast their grace period so, and they speak for themselves.
		if message := n.message(kind); message != "" && !strings.Contains(message, "unexpected items still remain") {
			f := diagnosis.Found(CauseNamespaceStuck, "terminating for %s, as its content cannot be deleted: %s",
				n.age(), errtext.Gist(errtext.After(message, " remaining: "))).Because(diagnosis.SourceStatus, message)
			found = append(found, n.Rules.Refusal(n.Reader, message, f.Try(describe(n.Namespace))))
		}
	}
	return found
}

func (n namespace) terminatingPods() []*corev1.Pod {
	pods := evidence.List[*corev1.Pod](n.Reader, evidence.Query{Kind: evidence.PodKind, Namespace: n.Name})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

var (
	remainingType      = regexp.MustCompile(`([a-z0-9][a-z0-9.-]*?)\.? has \d+ resource instances`)
	remainingFinalizer = regexp.MustCompile(`(\S+) in \d+ resource instances`)
)

func firstGroups(pattern *regexp.Regexp, message string) []string {
	var names []string
	for _, m := range pattern.FindAllStringSubmatch(message, -1) {
		names = append(names, m[1])
	}
	return names
}

// finalizerAllowance is how long the controllers of finalizers may take before they look stuck.
const finalizerAllowance = 5 * time.Second

func (n namespace) finalizers() (diagnosis.Finding, bool) {
	content, held := n.message(corev1.NamespaceContentRemaining), n.message(corev1.NamespaceFinalizersRemaining)
	types := firstGroups(remainingType, content)
	var f diagnosis.Finding
	switch {
	case held != "":
		f = diagnosis.Found(ending.CauseTerminatingFinalizer, "terminating for %s: finalizer %s holds its %s",
			n.age(), text.Few(firstGroups(remainingFinalizer, held)), text.Few(types)).
			Because(diagnosis.SourceStatus, content).Because(diagnosis.SourceStatus, held).
			Try(diagnosis.Kubectl(n.Name, "get", cmp.Or(strings.Join(types, ","), "all"), "-o",
				"custom-columns=KIND:.kind,NAME:.metadata.name,FINALIZERS:.metadata.finalizers"))
	case content == "" && len(n.Status.Conditions) > 0 && len(n.ownFinalizers()) > 0:
		f = diagnosis.Found(ending.CauseTerminatingFinalizer, "terminating for %s: it is empty, but held by finalizer %s",
			n.age(), text.Few(n.ownFinalizers())).Try(describe(n.Namespace))
	default:
		return f, false
	}
	if n.Now.Sub(n.DeletionTimestamp.Time) < finalizerAllowance || n.podsInGrace() {
		f = f.As(diagnosis.Waiting)
	}
	return f, true
}

// ownFinalizers leaves out the namespace controller's, whose work the conditions report.
func (n namespace) ownFinalizers() []string {
	names := slices.Clone(n.Finalizers)
	for _, name := range n.Spec.Finalizers {
		if name != corev1.FinalizerKubernetes {
			names = append(names, string(name))
		}
	}
	return names
}

// podsInGrace reports pods that are stopping, for which the finalizers of claims and Jobs rightly wait.
func (n namespace) podsInGrace() bool {
	return slices.ContainsFunc(n.terminatingPods(), func(pod *corev1.Pod) bool { return n.Now.Before(pod.DeletionTimestamp.Time) })
}
