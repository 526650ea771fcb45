package replace

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// server stands in for an API server with no controllers, in memory, so that it runs under synctest.
// It shows the order of steps and the passing of time; the end-to-end tests have the real one.
type server struct {
	t *testing.T

	mu      sync.Mutex
	objects map[string]*unstructured.Unstructured // by "resource/name"
	version int
	// before sees each request, such as "DELETE jobsets/js". A status code that it returns is the answer.
	before func(request string) int
}

func newServer(t *testing.T) *server {
	return &server{t: t, objects: map[string]*unstructured.Unstructured{}}
}

func (s *server) client() *client.Client {
	c, err := client.New(&rest.Config{Host: "http://stand-in", Transport: s}, client.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	return c
}

func (s *server) intercept(before func(request string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

func (s *server) add(resource string, obj any) {
	s.t.Helper()
	stored := &unstructured.Unstructured{}
	if err := stored.UnmarshalJSON(model.Encode(obj)); err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(resource, stored)
}

func (s *server) get(path string) *unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[path].DeepCopy()
}

func (s *server) store(resource string, obj *unstructured.Unstructured) {
	s.version++
	obj.SetResourceVersion(strconv.Itoa(s.version))
	if obj.GetUID() == "" {
		obj.SetUID(types.UID("uid-" + obj.GetResourceVersion()))
	}
	s.objects[resource+"/"+obj.GetName()] = obj
}

// RoundTrip implements http.RoundTripper. Hooks run with the lock held.
func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	_, path, _ = strings.Cut(path, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	code, answer := 0, any(nil)
	if s.before != nil {
		code = s.before(r.Method + " " + path)
	}
	if code == 0 {
		code, answer = s.serve(r, strings.TrimSuffix(path, "/status"), body)
	}
	if answer == nil {
		status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, path, "", 0, false).Status()
		status.APIVersion, status.Kind, status.Details = "v1", "Status", &metav1.StatusDetails{Name: path}
		answer = status
	}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.WriteHeader(code)
	_, _ = reply.Write(model.Encode(answer))
	return reply.Result(), nil
}

func (s *server) serve(r *http.Request, path string, body []byte) (code int, answer any) {
	resource, name, _ := strings.Cut(path, "/")
	obj := s.objects[path]
	switch {
	case r.URL.Query().Has("watch"):
		// The client then lists again.
		return http.StatusGone, nil
	case r.Method == http.MethodPost:
		obj = &unstructured.Unstructured{}
		if obj.UnmarshalJSON(body) != nil || s.objects[resource+"/"+obj.GetName()] != nil {
			status := apierrors.NewAlreadyExists(schema.GroupResource{}, obj.GetName()).Status()
			status.APIVersion, status.Kind = "v1", "Status"
			return http.StatusConflict, status
		}
		s.store(resource, obj)
	case name == "":
		return http.StatusOK, s.list(resource)
	case obj == nil:
		return http.StatusNotFound, nil
	case r.Method == http.MethodPatch:
		return s.patch(resource, obj, types.PatchType(r.Header.Get("Content-Type")), body)
	case r.Method == http.MethodDelete:
		var opts metav1.DeleteOptions
		_ = json.Unmarshal(body, &opts)
		if ptr.Deref(opts.Preconditions.ResourceVersion, obj.GetResourceVersion()) != obj.GetResourceVersion() {
			return http.StatusConflict, nil
		}
		delete(s.objects, path)
	}
	return http.StatusOK, obj
}

func (s *server) list(resource string) any {
	kinds := map[string]metav1.TypeMeta{
		"jobs":    {APIVersion: "batch/v1", Kind: "JobList"},
		"jobsets": {APIVersion: model.Kind.GroupVersion().String(), Kind: "JobSetList"},
	}
	items := []any{}
	for path, obj := range s.objects {
		if strings.HasPrefix(path, resource+"/") {
			items = append(items, obj)
		}
	}
	return map[string]any{"apiVersion": kinds[resource].APIVersion, "kind": kinds[resource].Kind, "items": items}
}

func (s *server) patch(resource string, obj *unstructured.Unstructured, patchType types.PatchType, body []byte) (code int, answer any) {
	var (
		data = model.Encode(obj)
		err  error
	)
	switch patchType {
	case types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, body)
	case types.StrategicMergePatchType:
		data, err = strategicpatch.StrategicMergePatch(data, body, metav1.PartialObjectMetadata{})
	default:
		ops, _ := jsonpatch.DecodePatch(body)
		data, err = ops.Apply(data)
	}
	patched := &unstructured.Unstructured{}
	if err != nil || patched.UnmarshalJSON(data) != nil {
		return http.StatusUnprocessableEntity, nil
	}
	if patched.GetResourceVersion() != obj.GetResourceVersion() {
		return http.StatusConflict, nil
	}
	s.store(resource, patched)
	return http.StatusOK, patched
}
