package collect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// manyObjects is from how many on it pays to explain each as seldom as possible.
const manyObjects = 50

// Explain adds pods and other objects to the snapshot, with all that their diagnoses need.
func (c *Collector) Explain(ctx context.Context, objects ...evidence.Object) {
	for _, obj := range objects {
		c.Snapshot.Put(obj)
	}
	if len(objects) >= manyObjects {
		c.explainMany(ctx, objects)
		return
	}
	c.Run(ctx, func(r *evidence.Reader) {
		for _, obj := range objects {
			explain(r, obj)
		}
	})
}

func explain(r *evidence.Reader, obj evidence.Object) {
	if pod, ok := obj.(*corev1.Pod); ok {
		r.ExplainPod(pod)
	} else {
		r.Explain(obj)
	}
}

// explainMany runs the rules for an object again only if something that it asked for has come in.
func (c *Collector) explainMany(ctx context.Context, objects []evidence.Object) {
	// It takes no rule to tell that a pod needs its events and its node.
	c.fetchObjects(ctx, c.wantsOf(func(r *evidence.Reader) {
		for _, obj := range objects {
			if pod, ok := obj.(*corev1.Pod); ok {
				r.Subject(pod)
			}
		}
	}))
	// answered holds the objects that want nothing new, unless it is these logs.
	answered := map[evidence.Object][]evidence.LogWant{}
	arrived := func(want evidence.LogWant) bool {
		return slices.ContainsFunc(want.Runs, func(key evidence.LogKey) bool { return c.Snapshot.LogText(key) != "" })
	}
	c.Run(ctx, func(r *evidence.Reader) {
		wanted := parallel.Map(objects, func(obj evidence.Object) *evidence.Wants {
			if logs, ok := answered[obj]; ok && !slices.ContainsFunc(logs, arrived) {
				return &evidence.Wants{Logs: logs}
			}
			return c.wantsOf(func(own *evidence.Reader) { explain(own, obj) })
		})
		clear(answered)
		for i, wants := range wanted {
			r.Wants.Add(wants)
			if c.hasAsked(wants) {
				answered[objects[i]] = wants.Logs
			}
		}
	})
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
