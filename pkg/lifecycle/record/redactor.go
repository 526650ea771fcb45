package record

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/redact"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// maxShared bounds the values that are sought in all text of a namespace, since each costs a pass.
const maxShared = 200

// redactor hides the credentials of the objects that it has seen. It is safe for concurrent use.
type redactor struct {
	mu      sync.Mutex
	objects redact.Redactor
	own     map[types.UID]secrets.Masker
	// shared goes by namespace: one pod's log may hold the password that another pod is given.
	shared map[string]secrets.Masker
}

func newRedactor(keepEnv bool) *redactor {
	return &redactor{
		objects: redact.Redactor{KeepEnv: keepEnv},
		own:     map[types.UID]secrets.Masker{}, shared: map[string]secrets.Masker{},
	}
}

func (r *redactor) learn(obj evidence.Object) {
	known := redact.Known(obj)
	if known.Len() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.own[obj.GetUID()] = known
	if shared := r.shared[obj.GetNamespace()]; shared.Len() < maxShared {
		r.shared[obj.GetNamespace()] = shared.With(known.Distinct())
	}
}

// masker is for text from or about an object.
func (r *redactor) masker(namespace string, uid types.UID) secrets.Masker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shared[namespace].With(r.own[uid])
}

// object returns the copy of an object that may be saved.
func (r *redactor) object(obj evidence.Object) (map[string]any, error) {
	uid := obj.GetUID()
	if e, ok := obj.(*corev1.Event); ok {
		uid = e.InvolvedObject.UID
	}
	known := r.masker(obj.GetNamespace(), uid)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.objects.Object(obj, known)
}

// blankChanges hides the values of variables, and of the annotations that may copy them, in what
// findings say has changed between revisions.
func (r *redactor) blankChanges(findings []diagnosis.Finding) {
	if r.objects.KeepEnv {
		return
	}
	blank := func(value string) string {
		if value == "" {
			return ""
		}
		return redact.Placeholder
	}
	for i := range findings {
		changes := slices.Clone(findings[i].Changes)
		for j, change := range changes {
			if strings.HasSuffix(change.Field, ".value") || strings.HasPrefix(change.Field, "metadata.annotations") {
				changes[j].From, changes[j].To = blank(change.From), blank(change.To)
			}
		}
		findings[i].Changes = changes
	}
}
