package target

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// templatePath holds the fields that lead to containers. One of them in the wrong place hides a pod template.
var templatePath = []string{"spec", "template", "jobTemplate", "containers"}

// decodeKnown reads what it knows of a manifest. It refuses a field that looks like a slip,
// and returns the other unknown ones, which a newer Kubernetes may have added.
func decodeKnown(manifest client.Manifest, into any) (newer []string, err error) {
	value, err := manifest.Object.MarshalJSON()
	var problems []error
	if err == nil {
		problems, err = strictjson.UnmarshalStrict(value, into)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", manifest.Source, strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, problem := range problems {
		var unknown strictjson.FieldError
		if !errors.As(problem, &unknown) {
			return nil, fmt.Errorf("%s: %w", manifest.Source, problem)
		}
		path := strings.Split(unknown.FieldPath(), ".")
		field := path[len(path)-1]
		if slices.Contains(templatePath, field) {
			return nil, fmt.Errorf("%s: %w; check its indentation", manifest.Source, problem)
		}
		for _, known := range slices.Sorted(maps.Keys(fieldsAt(reflect.TypeOf(into), path[:len(path)-1]))) {
			if resembles(field, known) {
				return nil, fmt.Errorf("%s: %w; did you mean %q?", manifest.Source, problem, known)
			}
		}
		newer = append(newer, unknown.FieldPath())
	}
	return newer, nil
}

// fieldsAt returns the JSON fields of the struct that a path leads to.
func fieldsAt(t reflect.Type, path []string) map[string]reflect.Type {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" { // inline
			maps.Copy(fields, fieldsAt(f.Type, nil))
		} else {
			fields[name] = f.Type
		}
	}
	if len(path) == 0 {
		return fields
	}
	step, _, _ := strings.Cut(path[0], "[")
	return fieldsAt(fields[step], path[1:])
}

// resembles allows any capitals and one slip of the fingers, or two in a long name.
func resembles(typed, known string) bool {
	const long = 8
	slips := 1
	if len(known) >= long {
		slips = 2
	}
	return withinEdits(strings.ToLower(typed), strings.ToLower(known), slips)
}

func withinEdits(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || edits == 0 {
		return len(a)+len(b) <= edits
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && withinEdits(a[2:], b[2:], edits-1)
	return swapped || withinEdits(a[1:], b[1:], edits-1) || withinEdits(a[1:], b, edits-1) || withinEdits(a, b[1:], edits-1)
}
