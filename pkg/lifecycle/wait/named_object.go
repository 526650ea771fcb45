package wait

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// namedObject waits for an object of any other kind, until its rules find it well.
type namedObject struct {
	*state
	key evidence.Key
}

func (n namedObject) needs() []need {
	return []need{{kind: n.key.Kind, query: client.Query{Namespace: n.key.Namespace, Name: n.key.Name}}}
}

func (n namedObject) judge() outcome {
	o := outcome{key: n.key, Progress: Progress{Total: 1}}
	obj := n.snapshot.Object(n.key)
	switch {
	case n.For == Deleted && (obj == nil || !n.original.Has(obj.GetUID())):
		o.met, o.State = true, "deleted"
	case n.For == Deleted:
		o.State = n.key.String() + " still exists"
	case obj == nil:
		o.State = n.key.String() + " does not exist"
	default:
		n.judgeExisting(obj, &o)
	}
	if o.met {
		o.Done = 1
	}
	return o
}

func (n namedObject) judgeExisting(obj evidence.Object, o *outcome) {
	report := n.explain(obj)
	findings := report.AllFindings()
	if f, ok := n.finalCause(report); ok {
		o.failure = fmt.Sprintf("%s will not %s: %s", n.key, verbs[n.For], f.Cause)
	}
	t := n.count(n.podsBehind(obj), Ready, func(v podView) position {
		if podfacts.Ended(v.Pod) || v.leaving {
			return v.is(irrelevant)
		}
		return v.ownStanding()
	})
	o.pods, o.restart = append(t.counted, t.leftovers...), t.restart
	unproven := t.labels[n.unprovenLabel()]
	switch verdict := report.Verdict(); {
	case verdict != diagnosis.Healthy:
		i := slices.IndexFunc(findings, func(f diagnosis.Finding) bool { return f.Verdict == verdict })
		worst := findings[max(i, 0)]
		o.State = fmt.Sprintf("not %s (%s)", n.For, worst.Cause)
	case findings[0].Cause == diagnosis.CauseSucceeded:
		o.met, o.State = true, string(Succeeded)
	case n.For == Succeeded:
		o.State = "not succeeded (running)"
	case unproven > 0:
		o.State = fmt.Sprintf("not ready (%s %s)", text.Count(unproven, "pod"), n.unprovenLabel())
	case len(o.pods) == 0 && hasNoStatus(obj) && n.Stable.After(obj.GetCreationTimestamp().Time, n.now) > 0:
		o.State = "not ready (a controller may yet report on it)"
	default:
		o.met, o.State = true, string(Ready)
	}
}

// finalCause leaves out the pods that their workload is going to replace.
func (n namedObject) finalCause(report evidence.Report) (diagnosis.Finding, bool) {
	report.Pods = slices.DeleteFunc(slices.Clone(report.Pods), func(of evidence.PodReport) bool {
		return n.ownedPosition(n.view(of.Pod, n.For), evidence.WorkloadOf(n.store(), of.Pod)).standing != willFail
	})
	return diagnosis.FirstPermanent(report.AllFindings())
}

// podsBehind returns the pods that must have stayed up for the object to count as ready.
func (n namedObject) podsBehind(obj evidence.Object) []*corev1.Pod {
	if service, ok := obj.(*corev1.Service); ok && len(service.Spec.Selector) > 0 {
		selector := labels.SelectorFromSet(service.Spec.Selector).String()
		query := evidence.Query{Kind: evidence.PodKind, Namespace: n.key.Namespace, Labels: selector}
		return evidence.Select[*corev1.Pod](n.store(), query)
	}
	return n.snapshot.PodsOf(n.key)
}

// hasNoStatus reports a custom resource with no status. Some never get one, and for the others it is too early.
func hasNoStatus(obj evidence.Object) bool {
	custom, ok := obj.(*unstructured.Unstructured)
	return ok && custom.Object["status"] == nil
}
