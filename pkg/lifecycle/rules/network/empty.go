package network

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// This file explains a Service that has no pods to show.

// CauseSelectsNothing is found in a Service.
var CauseSelectsNothing = diagnosis.Declare(diagnosis.Declaration{
	ID: "service-selects-nothing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
	Meaning: "No live pod matches the Service's selector, or it has neither a selector nor a ready endpoint",
	Fix:     "Correct the selector or the pods' labels, or give the workload its pods",
})

var sliceKind = schema.GroupKind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}

// endpoints counts the Service's addresses. It reports false if that cannot be known.
func (s service) endpoints() (ready, all int, known bool) {
	q := evidence.Query{Kind: sliceKind, Namespace: s.Namespace, Labels: discoveryv1.LabelServiceName + "=" + s.Name}
	found := evidence.List[*discoveryv1.EndpointSlice](s.Reader, q)
	for _, slice := range found {
		for _, endpoint := range slice.Endpoints {
			all++
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready++
			}
		}
	}
	return ready, all, len(found) > 0 || s.Store.Listed(q)
}

// byEndpoints judges a Service whose pods are not known, or that has no selector.
func (s service) byEndpoints() evidence.Report {
	ready, all, known := s.endpoints()
	f := diagnosis.Found(diagnosis.CauseUnknown, "neither its pods nor its EndpointSlices are at hand")
	switch {
	case ready > 0:
		f = diagnosis.Found(diagnosis.CauseHealthy, "Serving: %d of %s ready", ready, text.Count(all, "endpoint"))
		return evidence.Report{Findings: f.Alone()}
	case !known:
	case len(s.Spec.Selector) == 0:
		f = diagnosis.Found(CauseSelectsNothing, "it has no selector, and no EndpointSlice gives it a ready address")
	case all == 0:
		f = diagnosis.Found(CauseSelectsNothing, "its selector %s gives it no endpoints", s.query().Labels)
	default:
		f = diagnosis.Found(diagnosis.CauseUnknown, "none of its %s is ready, and its pods are not at hand",
			text.Count(all, "endpoint")).As(diagnosis.Failing)
	}
	return evidence.Report{Findings: f.Try(s.describe()).Alone()}
}

func (s service) withoutPods() evidence.Report {
	neighbours := evidence.Query{Kind: evidence.PodKind, Namespace: s.Namespace}
	if !s.Store.Listed(s.query()) {
		// A file may hold only some of the pods. Its endpoints tell, or else that it holds other pods.
		_, all, known := s.endpoints()
		if all > 0 || !known && !s.holdsNeighbours(neighbours) {
			return s.byEndpoints()
		}
	}
	selector := s.query().Labels
	f := diagnosis.Found(CauseSelectsNothing, "its selector %s matches no pod", selector)
	if owner := s.intendedWorkload(); owner != nil {
		f = s.withoutPodsOf(owner, f)
	} else if ended := evidence.Select[*corev1.Pod](s.Store, s.query()); len(ended) > 0 {
		f = diagnosis.Found(CauseSelectsNothing, "its selector %s matches only pods that have ended, such as %s",
			selector, ended[0].Name)
	} else if pod, has := s.nearest(evidence.List[*corev1.Pod](s.Reader, neighbours)); pod != nil {
		f = diagnosis.Found(CauseSelectsNothing, "%s; the nearest, %s, has %s", f.Summary, pod.Name, has)
	}
	if !s.Store.Listed(s.query()) {
		f = f.Because(diagnosis.SourcePod, "this goes by the pods in the input")
	}
	f = f.Try(s.kubectl("get", "pods", "--show-labels"))
	return evidence.Report{State: "no pods", Findings: f.Alone()}
}

// holdsNeighbours reports whether the input seems to hold a namespace's pods. One that was saved
// for a failing caller holds only that caller's.
func (s service) holdsNeighbours(q evidence.Query) bool {
	link, _ := s.Rules.(oneLink)
	return !s.Store.Missing.Has("pods") &&
		slices.ContainsFunc(evidence.Select[*corev1.Pod](s.Store, q), func(pod *corev1.Pod) bool {
			return !isReplica(s.Store, pod, link.caller)
		})
}

// intendedWorkload finds the workload whose pods would match, if it had any.
func (s service) intendedWorkload() evidence.Object {
	selector := labels.SelectorFromSet(s.Spec.Selector)
	for _, kind := range []schema.GroupKind{evidence.DeploymentKind, evidence.StatefulSetKind, evidence.DaemonSetKind} {
		for _, obj := range evidence.List[evidence.Object](s.Reader, evidence.Query{Kind: kind, Namespace: s.Namespace}) {
			if rollout, ok := evidence.RolloutOf(obj); ok && selector.Matches(labels.Set(rollout.Template.Labels)) {
				return obj
			}
		}
	}
	return nil
}

func (s service) withoutPodsOf(owner evidence.Object, f diagnosis.Finding) diagnosis.Finding {
	report, ok := s.Explain(owner)
	if !ok {
		return f
	}
	key := evidence.KeyOf(owner)
	where, worst := roots.Worst(key, report)
	if worst.Verdict == diagnosis.Healthy {
		return diagnosis.Found(diagnosis.CauseUnknown, "%s has ready pods for it, but they are not at hand", key)
	}
	f = diagnosis.Found(CauseSelectsNothing, "%s, as %s has none: %s", f.Summary, key, worst.Summary)
	switch {
	case worst.Verdict == diagnosis.Failing:
		f.Root = roots.End(where, worst)
	case worst.Cause == diagnosis.CausePodsPending:
		f = f.As(diagnosis.Waiting)
	}
	return f.Try(key.Why())
}

// nearest returns the pod whose labels are most like the selector, and where they differ from it.
func (s service) nearest(pods []*corev1.Pod) (nearest *corev1.Pod, has string) {
	best := 0
	for _, pod := range pods {
		score, differences := 0, []string(nil)
		for _, key := range slices.Sorted(maps.Keys(s.Spec.Selector)) {
			wanted := s.Spec.Selector[key]
			value, labelled := pod.Labels[key]
			score += likeness(wanted, value)
			if sameLetters(wanted, value) {
				score += len(value)
			}
			switch {
			case !labelled:
				differences = append(differences, cmp.Or(labelWith(pod, wanted), "no label "+key))
				score += min(len(labelWith(pod, wanted)), 1)
			case value != wanted:
				differences = append(differences, key+"="+value)
			}
		}
		if score > best && !podfacts.Ended(pod) {
			best, nearest, has = score, pod, text.Few(differences)
		}
	}
	return nearest, has
}

// labelWith returns a label of the pod that has the value under any key.
func labelWith(pod *corev1.Pod, value string) string {
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		if pod.Labels[key] == value {
			return key + "=" + value
		}
	}
	return ""
}

// sameLetters catches letters that were typed in the wrong order.
func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// likeness is the length of what two values share at their ends, if that is half of the shorter.
func likeness(a, b string) int {
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	if 2*(head+tail) < shorter {
		return 0
	}
	return head + tail
}
