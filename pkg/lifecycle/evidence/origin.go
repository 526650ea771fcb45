package evidence

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Origin is what files say about themselves. It is empty for evidence from a cluster.
type Origin struct {
	// Subjects are the objects that dumps were taken of.
	Subjects []Key
	// Bystanders are in a dump or trace only to explain something else.
	Bystanders map[Key]bool
	// Partial says why objects may be lacking. Finding nothing wrong is then no verdict.
	Partial string

	versions map[schema.GroupKind][]Version
}

// Covers reports whether the input is about an object, as opposed to merely holding it.
func (o *Origin) Covers(key Key) bool { return !o.Bystanders[key] }

// DescribedAnnotation marks a pod that was rebuilt from "kubectl describe", and whose creation is a guess.
const DescribedAnnotation = "kubectl-trio.io/described"

// Described reports whether the pod has the [DescribedAnnotation].
func Described(pod metav1.Object) bool { return pod.GetAnnotations()[DescribedAnnotation] != "" }

// Version is one state that a trace recorded of an object.
type Version struct {
	// Time is on the recorder's clock.
	Time   time.Time
	Action Action
	Object Object
}

// Action says how a trace learned of a state.
type Action string

// The actions.
const (
	// ActionListed is a state found by a list: the record's time is not the time of the change.
	ActionListed   Action = "listed"
	ActionAdded    Action = "added"
	ActionModified Action = "modified"
	ActionDeleted  Action = "deleted"
)

// AddVersion takes versions in the order of their recording.
func (o *Origin) AddVersion(version Version) {
	kind := KindOf(version.Object)
	set(&o.versions, kind, append(o.versions[kind], version))
}

// Versions returns the recorded states of all objects of a kind, oldest first. The slice is shared.
// They are there only if the trace was loaded with them.
func (o *Origin) Versions(kind schema.GroupKind) []Version { return o.versions[kind] }
