package files

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// batchSize is how much JSON one task decodes.
const batchSize = 128 << 10

// decoded is what became of one object of a file.
type decoded struct {
	source document.Object
	// object is nil for what is passed over.
	object  evidence.Object
	change  watch.EventType
	ignored []error
	err     error
}

// objects decodes the objects of a UTF-8 text on all processors, and counts them.
func (l *loader) objects(name string, text io.Reader, part *bundlePart, keep func(evidence.Object, int) error) (int, error) {
	count := 0
	watched := l.newReplay()
	queue := parallel.Queue[[]decoded]{Use: func(batch []decoded) error {
		for _, d := range batch {
			count++
			for _, problem := range d.ignored {
				l.warn(d.source.Place(name), listIndex.ReplaceAllString(problem.Error(), "[]"))
			}
			err := d.err
			switch {
			case err != nil, d.object == nil:
			case d.change != "":
				err = watched.watchEvent(d.object, d.change, len(d.source.JSON))
			default:
				err = keep(d.object, len(d.source.JSON))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", d.source.Place(name), err)
			}
		}
		return nil
	}}
	var batch []decoded
	size := 0
	send := func() error {
		task, bytes := batch, size
		batch, size = nil, 0
		return queue.Add(bytes, func() []decoded {
			var before *corev1.Pod
			for i := range task {
				task[i].decode(part)
				if pod, ok := task[i].object.(*corev1.Pod); ok {
					share(pod, before)
					before = pod
				}
			}
			return task
		})
	}
	err := document.Objects(name, text, func(obj document.Object) error {
		const overhead = 1 << 10
		batch = append(batch, decoded{source: obj})
		size += len(obj.JSON) + overhead
		if size < batchSize {
			return nil
		}
		return send()
	})
	if err == nil {
		err = cmp.Or(send(), queue.Flush())
	}
	return count, cmp.Or(err, watched.finish(keep))
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (d *decoded) decode(part *bundlePart) {
	obj := d.source
	if obj.Kind == "" {
		// This is the form of "kubectl get --watch --output-watch-events".
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if json.Unmarshal(obj.JSON, &event) == nil && event.Type != "" && len(event.Object) > 0 {
			if event.Type == watch.Bookmark || event.Type == watch.Error {
				return
			}
			obj, d.change = withOwnType(event.Object), event.Type
		} else if part != nil && obj.Item > 0 {
			obj.APIVersion, obj.Kind = part.kind.ToAPIVersionAndKind()
		}
	}
	if err := obj.Validate(); err != nil {
		if part == nil || obj.Unended && obj.APIVersion != "" { // the Lists of older bundles have neither field
			d.err = err
		}
		return
	}
	d.object, d.ignored, d.err = decodeObject(obj)
}

// withOwnType is for an object that has not come through [document.Objects].
func withOwnType(value []byte) document.Object {
	var meta metav1.TypeMeta
	_ = json.Unmarshal(value, &meta) // Validate reports what is lacking
	return document.Object{APIVersion: meta.APIVersion, Kind: meta.Kind, JSON: value}
}

// decodeObject gives a built-in kind its Go type, and drops what is large or secret and explains nothing.
func decodeObject(source document.Object) (obj evidence.Object, ignored []error, err error) {
	kind := schema.FromAPIVersionAndKind(source.APIVersion, source.Kind)
	empty, unknown := scheme.Scheme.New(kind)
	obj, isObject := empty.(evidence.Object)
	switch {
	case unknown == nil && !isObject, source.Kind == "List":
		return nil, nil, nil
	case unknown == nil:
		ignored, err = document.DecodeKnown(source.JSON, obj)
	case source.Kind == "Pod" && !strings.Contains(kind.Group, "."):
		return nil, nil, fmt.Errorf("a Pod has apiVersion v1, not %q", source.APIVersion)
	default:
		if source.APIVersion == "v1" {
			ignored = append(ignored, fmt.Errorf("unknown kind %q", source.Kind))
		}
		custom := &unstructured.Unstructured{}
		obj, err = custom, document.Decode(source.JSON, &custom.Object)
	}
	obj.GetObjectKind().SetGroupVersionKind(kind)
	obj.SetManagedFields(nil)
	switch typed := obj.(type) {
	case *corev1.Pod:
		typed.Namespace = cmp.Or(typed.Namespace, corev1.NamespaceDefault)
	case *corev1.Node:
		typed.Status.Images = nil
	case *corev1.ConfigMap:
		typed.Data, typed.BinaryData, typed.Annotations = nil, nil, nil
	case *corev1.Secret:
		// Bundles put words in the place of its base64, which is no reason to fail.
		typed.Data, typed.StringData, typed.Annotations, err = nil, nil, nil, nil
	}
	return obj, ignored, err
}
