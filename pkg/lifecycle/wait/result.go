package wait

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Result is the state in which a wait ended.
type Result struct {
	Met bool
	// Reason says why the wait failed, or else how far it had come.
	Reason string
	// Pods are the pods that were waited for. Blocking are those that did not reach the goal.
	Pods, Blocking []*corev1.Pod
	// Objects are the other objects that were named and exist, or the workloads of a query that did
	// not reach the goal.
	Objects []evidence.Object
	// Evidence is what the wait saw: those pods and objects, and the pods' events.
	Evidence *lifecycle.Snapshot

	state    *state
	outcomes []outcome
	progress Progress
	hopeless bool
}

func (r *Result) add(o outcome) {
	r.outcomes = append(r.outcomes, o)
	r.Pods = append(r.Pods, o.pods...)
	r.Blocking = append(r.Blocking, o.blocking...)
	r.Objects = append(r.Objects, o.workloads...)
	if obj := r.Evidence.Object(o.key); obj != nil {
		r.Objects = append(r.Objects, obj)
	}
}

// StateOf says how far an object other than a pod has come, such as "3/3 pods ready".
func (r *Result) StateOf(key evidence.Key) string {
	for _, o := range r.outcomes {
		if o.key == key {
			return o.State
		}
	}
	return ""
}

// NeverSeen returns the targets that did not exist at any time during the wait.
func (r *Result) NeverSeen() (keys []evidence.Key) {
	for _, t := range r.state.Targets {
		if !r.state.seen.Has(t.Key()) {
			keys = append(keys, t.Key())
		}
	}
	return keys
}

// SawNothing reports that no object at all existed during the wait.
func (r *Result) SawNothing() bool { return len(r.state.seen) == 0 }

// checkNamespaces fails for a namespace that does not exist, in which anything would count as deleted.
func (r *Result) checkNamespaces(ctx context.Context, c *client.Client) error {
	doubtful := sets.New[string]()
	if len(r.state.Targets) == 0 && r.SawNothing() {
		doubtful.Insert(r.state.Query.Namespace)
	}
	for _, key := range r.NeverSeen() {
		doubtful.Insert(key.Namespace)
	}
	for key := range r.state.seen {
		doubtful.Delete(key.Namespace)
	}
	for _, t := range r.state.Targets {
		if t.Type.Kind == evidence.NamespaceKind {
			doubtful.Delete(t.Name) // its deletion is what is waited for
		}
	}
	for _, name := range sets.List(doubtful.Delete("")) {
		if _, err := client.Get(ctx, c, client.Namespaces, "", name); apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %q not found; check its name and the context, or wait for namespace/%s", name, name)
		}
	}
	return nil
}

// Diagnoses says how the wait's objects are, from what it saw. Each object other than a pod gets one.
// Where only pods were named, or none, it gives the pods that reached the goal if the wait was met,
// and else those that did not.
func (r *Result) Diagnoses() []lifecycle.Diagnosis { return r.diagnoses(r.Evidence) }

// Explain is Diagnoses with the logs, nodes and other evidence that a wait does not follow. If the
// cluster no longer answers, it makes do with what the wait saw.
func (r *Result) Explain(ctx context.Context, c *client.Client) []lifecycle.Diagnosis {
	objects := slices.Clone(r.Objects)
	for _, pod := range r.listedPods() {
		objects = append(objects, pod)
	}
	s, err := collect.Objects(ctx, c, objects, collect.Options{EveryLog: r.namesOnlyPods()})
	if err != nil {
		s = r.Evidence
	}
	return r.diagnoses(s)
}

func (r *Result) namesOnlyPods() bool {
	return len(r.state.Targets) > 0 && len(r.state.podTargets()) == len(r.state.Targets)
}

// listedPods returns the pods that get a diagnosis of their own.
func (r *Result) listedPods() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, o := range r.outcomes {
		switch {
		case o.key.Name != "" && r.state.For == Deleted:
			pods = append(pods, o.blocking...)
		case o.key.Name != "":
		case len(r.outcomes) > 1:
			pods = append(pods, o.pods...)
		case r.Met:
			blocking := sets.New(o.blocking...)
			pods = slices.DeleteFunc(slices.Clone(o.pods), blocking.Has)
		default:
			pods = o.blocking
		}
	}
	return pods
}

func (r *Result) diagnoses(s *lifecycle.Snapshot) []lifecycle.Diagnosis {
	var out []lifecycle.Diagnosis
	for _, pod := range r.listedPods() {
		out = append(out, lifecycle.Diagnose(pod, s, s.Time))
	}
	deleted := diagnosis.Found(diagnosis.CauseDeleted, "it is gone")
	for _, o := range r.outcomes {
		for _, key := range o.absent {
			if r.state.For != Deleted && !r.Met {
				out = append(out, lifecycle.Absence(key, lifecycle.NotFound(key)))
			} else if r.state.For == Deleted && (r.Met || len(r.outcomes) > 1) {
				out = append(out, lifecycle.Absence(key, deleted))
			}
		}
		for _, d := range lifecycle.DiagnoseScope(nil, o.workloads, s).Workloads {
			if d.Own > 0 {
				out = append(out, d)
			}
		}
		switch obj := r.Evidence.Object(o.key); {
		case o.key.Name == "", r.state.For == Deleted && len(o.blocking) > 0 && len(r.outcomes) == 1:
		case r.state.For == Deleted && o.met && (obj == nil || !r.state.original.Has(obj.GetUID())):
			out = append(out, lifecycle.Absence(o.key, deleted))
		case obj == nil:
			out = append(out, lifecycle.Absence(o.key, lifecycle.NotFound(o.key)))
		default:
			out = append(out, lifecycle.DiagnoseObject(obj, s))
		}
	}
	position := map[evidence.Key]int{}
	for i, t := range r.state.Targets {
		position[t.Key()] = i - len(r.state.Targets)
	}
	slices.SortStableFunc(out, func(a, b lifecycle.Diagnosis) int { return position[a.Key()] - position[b.Key()] })
	return out
}
