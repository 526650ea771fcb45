package backend

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// Record is all that the cluster says about one run, or one installed check.
type Record interface {
	// Base is what the records of all backends have.
	Base() *Run
	// Judge reaches the verdict. It is a pure function of the record and the moment.
	Judge(at Moment) Outcome
	// Parts lists the run's objects in the order in which a sweep deletes them.
	Parts() []Object
}

// Run is the part of a record that is the same for every backend.
type Run struct {
	API  API
	Kind Kind
	Meta *metav1.ObjectMeta
	// PodLabels are the labels that it gives its pods.
	PodLabels map[string]string
	// Node is the node that it is pinned to, if any.
	Node string
	// Recurring marks an installed check.
	Recurring bool
	// Pods are its checker pods, oldest first. Those that a watch saw go are as they were before.
	Pods []*corev1.Pod
	// Stops says when something began to stop a pod that was still at work, by the pod's name.
	// It may name pods that are gone.
	Stops map[string]time.Time
	// Gone says that the object was deleted, and this is its last known form.
	Gone    bool
	Missing diagnosis.Gaps
}

// Base makes a type that embeds Run part of a Record.
func (r *Run) Base() *Run { return r }

// Parts puts the run's own object first, which suits a backend whose pods follow it in any case.
func (r *Run) Parts() []Object {
	return append([]Object{r.Kind.Unchanged(r.Meta)}, PodObjects(r.Pods)...)
}

// Labels are the object's own labels together with those that it gives its pods.
func (r *Run) Labels() labels.Set { return labels.Merge(r.PodLabels, r.Meta.Labels) }

// Managed reports whether this library made the run.
func (r *Run) Managed() bool { return r.Labels()[check.RunLabel] == r.Meta.Name }

// Orphan is what is left of a run or check that is gone.
type Orphan struct {
	client.Ref
	// Objects are in the order of their deletion.
	Objects []Object
	Pods    []*corev1.Pod
	// Written, Errors and Node are those of a result that is left.
	Written time.Time
	Errors  []string
	Node    string
}

// Kind is a kind of object that runs consist of.
type Kind struct {
	// Name is the kind as in a manifest, and Noun what people and kubectl call it.
	Name, Noun string
	Resource   schema.GroupVersionResource
}

// PodKind is the kind of a checker pod.
var PodKind = Kind{Name: "Pod", Noun: "pod", Resource: client.Pods.Resource}

// Object is one object of a run.
type Object struct {
	// Kind is the object's kind.
	Kind       string `json:"kind"`
	client.Ref `json:",inline"`

	kind Kind
	// version, if set, keeps the object when it has changed at all.
	version string
}

// Object identifies an object of this kind by its UID.
func (k Kind) Object(object metav1.Object) Object {
	return Object{Kind: k.Name, Ref: client.RefOf(object), kind: k}
}

// Unchanged identifies an object that may be deleted only while it is exactly as it was read.
func (k Kind) Unchanged(object metav1.Object) Object {
	guarded := k.Object(object)
	guarded.version = object.GetResourceVersion()
	return guarded
}

// Noun is what people call the object's kind.
func (o Object) Noun() string { return o.kind.Noun }

// Delete asks for the object's deletion.
func (o Object) Delete(ctx context.Context, c *client.Client, dryRun client.DryRun) error {
	kind := client.Kind[metav1.PartialObjectMetadata]{Resource: o.kind.Resource}
	return client.Delete(ctx, c, kind, o.Ref, client.DeleteOptions{DryRun: dryRun, ResourceVersion: o.version})
}

// PodObjects identifies pods.
func PodObjects(pods []*corev1.Pod) []Object {
	objects := make([]Object, len(pods))
	for i, pod := range pods {
		objects[i] = PodKind.Object(pod)
	}
	return objects
}

// NameOf is the namespace and name of an object, without its UID.
func NameOf(object metav1.Object) client.Ref {
	return client.Ref{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// ByName indexes objects by NameOf.
func ByName[T metav1.Object](objects []T) map[client.Ref]T {
	index := make(map[client.Ref]T, len(objects))
	for _, object := range objects {
		index[NameOf(object)] = object
	}
	return index
}

// LastWrite is when the object last changed, by the API server's clock.
func LastWrite(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil {
			last = podfacts.Latest(last, entry.Time.Time)
		}
	}
	return last
}

// Earliest returns the earliest of the times.
func Earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// Duration reads a duration as the controllers do: one that does not parse acts as zero.
func Duration(written string, whenEmpty time.Duration) time.Duration {
	if written == "" {
		return whenEmpty
	}
	parsed, _ := time.ParseDuration(written)
	return parsed
}
