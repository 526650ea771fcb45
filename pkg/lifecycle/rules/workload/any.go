package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// ExplainAny is the rule for kinds that have none of their own. It goes by the conventions of status
// that the kstatus library knows, and by the workloads and pods that the object owns at any depth.
func ExplainAny(r *evidence.Reader, obj evidence.Object) evidence.Report {
	status := statusOf(r, obj)
	report := evidence.Report{State: status.state, Findings: status.finding.Alone()}
	if status.conclusive || !MayOwnPods(evidence.KindOf(obj)) {
		return report
	}
	pods, workloads := ownedBy(r, obj)
	owned := explainOwned(r, pods, workloads, status.saysWell)
	report.State, report.Pods = cmp.Or(owned.State, report.State), owned.Pods
	// What the object says of itself is a symptom of what it owns, unless it is the worse news.
	if below := owned.Verdict(); below != "" && below.Compare(status.finding.Verdict) >= 0 {
		report.Findings = owned.Findings
	}
	switch {
	case report.Verdict() != diagnosis.Healthy || status.saysWell:
	case r.Store.Missing.Has("pods"):
		const summary = "its status does not say whether it is ready, and its pods could not be read"
		report.Findings = diagnosis.Found(diagnosis.CauseUnknown, summary).Try(evidence.KeyOf(obj).Describe()).Alone()
	case len(pods)+len(workloads) == 0 && asksForPods(obj):
		const summary = "its spec asks for pods, but none is to be seen, and no controller says that it is ready"
		report.Findings = diagnosis.Found(CauseNotReady, summary).Try(evidence.KeyOf(obj).Describe()).Alone()
	}
	return report
}

// asksForPods tells a custom resource whose operator has not acted from one that is only configuration.
func asksForPods(obj evidence.Object) bool {
	u, isCustom := obj.(*unstructured.Unstructured)
	if !isCustom {
		return false
	}
	spec, _ := u.Object["spec"].(map[string]any)
	replicas, counted, _ := unstructured.NestedInt64(spec, "replicas")
	endsIn := func(suffix string) bool { return strings.HasSuffix(u.GetKind(), suffix) }
	blueprint := slices.ContainsFunc([]string{"Template", "Runtime", "Policy", "Class", "Config", "Configuration"}, endsIn)
	if blueprint || spec["schedule"] != nil || counted && replicas == 0 {
		return false
	}
	if status, _ := u.Object["status"].(map[string]any); len(status) > 0 {
		return counted && hasPodTemplate(spec)
	}
	return counted || hasPodTemplate(spec)
}

func hasPodTemplate(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasPodTemplate)
	case map[string]any:
		_, found, _ := unstructured.NestedFieldNoCopy(value, "template", "spec", "containers")
		return found || slices.ContainsFunc(slices.Collect(maps.Values(value)), hasPodTemplate)
	}
	return false
}

// MayOwnPods is true for the built-in kinds that make pods, and for the kinds that operators add.
func MayOwnPods(kind schema.GroupKind) bool {
	if evidence.BuiltIn(kind) {
		return slices.Contains(evidence.WorkloadKinds, kind) || kind == evidence.CronJobKind || kind.Kind == "ReplicationController"
	}
	return true
}

// ownedBy asks for the pods and the workloads that an object owns at any depth, and returns them.
func ownedBy(r *evidence.Reader, obj evidence.Object) (pods []*corev1.Pod, workloads []evidence.Object) {
	key := evidence.KeyOf(obj)
	// An operator's own labels are unknown, so every chain of owners in the namespace is followed.
	for _, kind := range evidence.WorkloadKinds {
		for _, other := range evidence.List[evidence.Object](r, evidence.Query{Kind: kind, Namespace: key.Namespace}) {
			if !evidence.IsRevision(other) && slices.Contains(r.Owners(other), key) {
				workloads = append(workloads, other)
			}
		}
	}
	for _, pod := range evidence.List[*corev1.Pod](r, evidence.Query{Kind: evidence.PodKind, Namespace: key.Namespace}) {
		r.Owners(pod)
	}
	return r.Store.PodsOf(key), workloads
}

// explainOwned reports only what is not well. If the owner says that it is well, it has got over
// the pods and Jobs that have ended.
func explainOwned(r *evidence.Reader, pods []*corev1.Pod, workloads []evidence.Object, saysWell bool) (report evidence.Report) {
	explained := sets.New[types.UID]()
	for _, child := range workloads {
		for _, pod := range r.Store.PodsOf(evidence.KeyOf(child)) {
			explained.Insert(pod.UID)
		}
		if saysWell && evidence.JobFailure(child) != nil {
			continue
		}
		of, _ := r.Explain(child)
		report.Pods = append(report.Pods, of.Pods...)
		for _, f := range of.Findings {
			if f.Verdict != diagnosis.Healthy && f.Cause != diagnosis.CauseNoPodsWanted {
				report.Findings = append(report.Findings, forOwner(child, f))
			}
		}
	}
	var live, ready int
	for _, pod := range pods {
		over := podfacts.Ended(pod) || r.Store.Gone(pod)
		if !over {
			live++
		}
		if !over && podfacts.Ready(pod) {
			ready++
		}
		if explained.Has(pod.UID) || over && saysWell {
			continue
		}
		if of, ok := r.ExplainPod(pod); ok && of.Unwell() {
			report.Pods = append(report.Pods, of)
		}
	}
	if live > 0 {
		report.State = fmt.Sprintf("%d of %s ready", ready, text.Count(live, "pod"))
	}
	return report
}

// forOwner makes a finding of an object fit for the diagnosis of its owner.
func forOwner(obj evidence.Object, f diagnosis.Finding) diagnosis.Finding {
	key := evidence.KeyOf(obj)
	f.Root = roots.End(key, f)
	f.Summary = key.String() + ": " + f.Summary
	return f
}
