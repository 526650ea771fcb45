package collect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// manyObjects is from how many on it pays to explain each as seldom as possible.
const manyObjects = 50

// Explain adds pods and other objects to the snapshot, with all that their diagnoses need.
func (c *Collector) Explain(ctx context.Context, objects ...evidence.Object) { c.explain(ctx, objects) }

// explain returns those of the pods' reports that another run of the rules would not change.
func (c *Collector) explain(ctx context.Context, objects []evidence.Object) map[*corev1.Pod]evidence.PodReport {
	for _, obj := range objects {
		c.Snapshot.Put(obj)
	}
	if len(objects) >= manyObjects {
		return c.explainMany(ctx, objects)
	}
	c.Run(ctx, func(r *evidence.Reader) {
		for _, obj := range objects {
			applyRules(r, obj)
		}
	})
	return nil
}

// applyRules returns a report only for a pod.
func applyRules(r *evidence.Reader, obj evidence.Object) (report evidence.PodReport) {
	if pod, ok := obj.(*corev1.Pod); ok {
		report, _ = r.ExplainPod(pod)
	} else {
		r.Explain(obj)
	}
	return report
}

// attempt is the last run of the rules for an object.
type attempt struct {
	object evidence.Object
	report evidence.PodReport
	logs   []evidence.LogWant
	// answered is set if it wanted nothing new, unless it is those logs.
	answered bool
}

// stands reports whether nothing that the attempt asked for has come in since.
func (a *attempt) stands(s *lifecycle.Snapshot) bool {
	return a.answered && !slices.ContainsFunc(a.logs, func(want evidence.LogWant) bool {
		return slices.ContainsFunc(want.Runs, func(key evidence.LogKey) bool { return s.LogText(key) != "" })
	})
}

// renew runs the rules again unless the attempt stands, and returns what it still wants.
func (c *Collector) renew(a *attempt) *evidence.Wants {
	if !a.stands(c.Snapshot) {
		wants := c.wantsOf(func(r *evidence.Reader) { a.report = applyRules(r, a.object) })
		a.logs, a.answered = wants.Logs, c.hasAsked(wants)
		if !a.answered {
			return wants
		}
	}
	return &evidence.Wants{Logs: a.logs}
}

func (c *Collector) explainMany(ctx context.Context, objects []evidence.Object) map[*corev1.Pod]evidence.PodReport {
	attempts := make([]*attempt, len(objects))
	for i, obj := range objects {
		attempts[i] = &attempt{object: obj}
	}
	// It takes no rule to tell that a pod needs its events and its node.
	c.fetchObjects(ctx, c.wantsOf(func(r *evidence.Reader) {
		for _, obj := range objects {
			if pod, ok := obj.(*corev1.Pod); ok {
				r.AskAbout(pod)
			}
		}
	}))
	c.Run(ctx, func(r *evidence.Reader) {
		for _, wants := range parallel.Map(attempts, c.renew) {
			r.Wants.Add(wants)
		}
	})
	reports := make(map[*corev1.Pod]evidence.PodReport, len(attempts))
	for _, a := range attempts {
		if pod, ok := a.object.(*corev1.Pod); ok && a.stands(c.Snapshot) {
			reports[pod] = a.report
		}
	}
	return reports
}

// hasAsked leaves out the logs.
func (c *Collector) hasAsked(wants *evidence.Wants) bool {
	return allIn(wants.Objects, c.askedObjects) && allIn(wants.Events, c.askedEvents) &&
		allIn(wants.Lists, c.askedLists) && allIn(wants.Searches, c.askedSearches)
}

func allIn[K comparable, V any](wanted map[K]V, asked sets.Set[K]) bool {
	for key := range wanted {
		if !asked.Has(key) {
			return false
		}
	}
	return true
}
