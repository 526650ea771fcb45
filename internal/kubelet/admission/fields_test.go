package admission

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// podFields adds each field below t, as Type.Field. It leaves out what only the scheduler
// reads, and the kinds of volume that are refused whole.
func podFields(t reflect.Type, into map[string]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[corev1.Pod]().PkgPath() {
		return
	}
	mounted := []string{"HostPath", "EmptyDir", "Secret", "ConfigMap", "DownwardAPI", "Projected"}
	for field := range t.Fields() {
		into[t.Name()+"."+field.Name] = true
		scheduling := field.Name == "Affinity" || field.Name == "TopologySpreadConstraints"
		if !scheduling && (t.Name() != "VolumeSource" || slices.Contains(mounted, field.Name)) {
			podFields(field.Type, into)
		}
	}
}

// A newer client library brings fields that a node would pass over in silence.
func TestEveryPodFieldIsHonouredOrRefused(t *testing.T) {
	list, err := os.ReadFile("testdata/known-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	fields := map[string]bool{}
	podFields(reflect.TypeFor[corev1.PodSpec](), fields)
	for line := range strings.Lines(string(list)) {
		kind, names, _ := strings.Cut(line, ":")
		for name := range strings.FieldsSeq(names) {
			delete(fields, kind+"."+name)
		}
	}
	for field := range fields {
		t.Errorf("%s is new: honour it, or refuse it in provider.Needs or CheckFields, and then add it to known-fields.txt", field)
	}
}
