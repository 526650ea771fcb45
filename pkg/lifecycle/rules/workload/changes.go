package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	maxChanges    = 12
	maxChangeText = 200
)

// compareTemplates lists what differs, with the images first. Secret values are compared, and not shown.
func compareTemplates(from, to *corev1.PodTemplateSpec) []diagnosis.Change {
	masker := secrets.Of(&from.Spec, &to.Spec)
	before, after := flatten(from, masker), flatten(to, masker)
	var changes []diagnosis.Change
	for _, field := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if before[field].exact != after[field].exact {
			changes = append(changes, diagnosis.Change{Field: field, From: before[field].shown, To: after[field].shown})
		}
	}
	rank := func(c diagnosis.Change) int {
		if strings.HasSuffix(c.Field, ".image") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(changes, func(a, b diagnosis.Change) int { return rank(a) - rank(b) })
	return changes
}

type fieldValue struct{ exact, shown string }

// flatTemplate holds each value under a path such as "spec.containers[main].env[MODE].value".
type flatTemplate struct {
	fields map[string]fieldValue
	masker secrets.Masker
}

func flatten(template *corev1.PodTemplateSpec, masker secrets.Masker) map[string]fieldValue {
	flat := flatTemplate{map[string]fieldValue{}, masker}
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(template) // an API type always converts
	for key, value := range tree {
		flat.add(key, key, value)
	}
	delete(flat.fields, "metadata.labels."+appsv1.DefaultDeploymentUniqueLabelKey)
	return flat.fields
}

// add takes name for what tells whether the value is a secret: that of its variable, header or annotation.
func (t flatTemplate) add(path, name string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			switch {
			case key == "value":
				t.add(path+".value", name, inner)
			case strings.ContainsAny(key, "./"):
				t.add(path+"["+key+"]", key, inner)
			case key != "name" || !strings.HasSuffix(path, "]") || len(value) == 1:
				t.add(path+"."+key, key, inner)
			}
		}
	case []any:
		t.addList(path, value)
	default:
		exact := fmt.Sprint(value)
		shown := t.masker.Mask(exact)
		// A field of the API such as secretName holds no secret, whatever it is called.
		chosenByUser := strings.HasSuffix(path, ".value") || strings.HasPrefix(path, "metadata.")
		if chosenByUser && secrets.Hides(name, exact) {
			shown = secrets.Placeholder
		}
		t.fields[path] = fieldValue{exact, text.Clip(shown, maxChangeText)}
	}
}

func (t flatTemplate) addList(path string, items []any) {
	var words []string
	seen := sets.New[string]()
	for i, item := range items {
		fields, isObject := item.(map[string]any)
		if !isObject {
			words = append(words, fmt.Sprint(item))
			continue
		}
		name, _ := fields["name"].(string)
		label := name
		if name == "" || seen.Has(name) {
			label = strconv.Itoa(i)
		}
		seen.Insert(name)
		t.add(path+"["+label+"]", name, item)
	}
	if words != nil {
		shown := text.Clip(strings.Join(t.masker.Args(words), " "), maxChangeText)
		t.fields[path] = fieldValue{strings.Join(words, "\x00"), shown}
	}
}
