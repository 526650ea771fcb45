package evidence

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Wants is what the rules looked for. The zero value is empty and ready to use.
type Wants struct {
	// Objects are wanted by name, and Events by the name of what they are about.
	Objects, Events map[Key]bool
	Lists           map[Query]bool
	// Searches go by their ID.
	Searches map[string]Search
	Logs     []LogWant
}

// Add takes in what another reader noted.
func (w *Wants) Add(other *Wants) {
	merge(&w.Objects, other.Objects)
	merge(&w.Events, other.Events)
	merge(&w.Lists, other.Lists)
	merge(&w.Searches, other.Searches)
	w.Logs = append(w.Logs, other.Logs...)
}

func merge[K comparable, V any](into *map[K]V, from map[K]V) {
	for key, value := range from {
		set(into, key, value)
	}
}

// Search asks for the objects of a kind that pass a test which no selector can express. All searches
// of a kind are answered by one pass over the cluster.
type Search struct {
	Kind schema.GroupKind
	// ID is equal for searches that match the same objects.
	ID    string
	Match func(Object) bool
	// Limit is how many matches are enough.
	Limit int
	// Near is the namespace to search if the whole cluster is forbidden.
	Near string
}

// LogWant is the log of one container.
type LogWant struct {
	Pod *corev1.Pod
	// Runs are to be tried in turn.
	Runs []LogKey
	// Cause is what the container was found to have without the log.
	Cause diagnosis.Cause
}
