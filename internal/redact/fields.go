package redact

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
)

// walker goes by field name and not by kind, because any custom resource may embed a pod template.
type walker struct {
	*Redactor
	masker   secrets.Masker
	workload types.UID
	// changes counts the values that were replaced.
	changes int
}

// structural are the fields by which objects find each other, and those that must parse.
var structural = strings.Fields(`apiVersion kind name namespace uid resourceVersion fieldPath image imageID containerID
	labels selector matchLabels matchExpressions nodeSelector ownerReferences tolerations taints
	limits requests capacity allocatable allocatedResources overhead hard used type reason phase`)

func isStructural(field string) bool {
	endsIn := func(suffix string) bool { return strings.HasSuffix(field, suffix) }
	return slices.Contains(structural, field) || slices.ContainsFunc([]string{"Name", "Time", "Timestamp", "edAt"}, endsIn)
}

func (w *walker) fields(fields map[string]any) {
	w.commandLine(fields)
	if name, ok := fields["name"].(string); ok && secrets.SecretName(name) && fields["value"] != nil {
		fields["value"] = w.value(name, fields["value"])
	}
	for key, child := range fields {
		switch {
		case isStructural(key):
		case key == "env" || key == "httpHeaders":
			fields[key] = w.variables(child)
		case key == "annotations":
			w.annotations(child)
		default:
			fields[key] = w.value(key, child)
		}
	}
}

func (w *walker) value(field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		w.fields(value)
	case []any:
		for i, item := range value {
			value[i] = w.value("", item)
		}
	case string:
		if secrets.SecretName(field) && secrets.Hides(field, value) {
			return w.replace(value, secrets.Placeholder)
		}
		return w.replace(value, w.masker.Mask(strings.ToValidUTF8(value, "\ufffd")))
	}
	return value
}

func (w *walker) replace(old, replacement string) string {
	if replacement != old {
		w.changes++
	}
	return replacement
}

// commandLine masks command and args together, since a flag may end one and its value start the other.
func (w *walker) commandLine(fields map[string]any) {
	command, _ := fields["command"].([]any)
	args, _ := fields["args"].([]any)
	var words []string
	for _, item := range slices.Concat(command, args) {
		word, _ := item.(string)
		words = append(words, word)
	}
	for i, masked := range w.masker.Args(words) {
		switch {
		case masked == words[i]:
		case i < len(command):
			command[i] = w.replace(words[i], masked)
		default:
			args[i-len(command)] = w.replace(words[i], masked)
		}
	}
}

// variables takes a list of names with values, a list of NAME=VALUE, or a map.
func (w *walker) variables(value any) any {
	if w.KeepEnv {
		return value
	}
	switch all := value.(type) {
	case map[string]any:
		for name, value := range all {
			all[name] = w.blank(name, value)
		}
	case []any:
		for i, item := range all {
			switch entry := item.(type) {
			case map[string]any:
				if name, _ := entry["name"].(string); entry["value"] != nil {
					entry["value"] = w.blank(name, entry["value"])
				}
			case string:
				if name, _, found := strings.Cut(entry, "="); found {
					all[i] = w.replace(entry, name+"="+Placeholder)
				}
			}
		}
	default:
		return w.value("", value)
	}
	return value
}

// blank numbers the values that differ between the revisions of a workload, so that a change still shows.
func (w *walker) blank(name string, value any) any {
	text := fmt.Sprint(value)
	if value == nil || text == "" || strings.HasPrefix(text, Placeholder) {
		return value
	}
	w.changes++
	if w.workload == "" {
		return Placeholder
	}
	if w.values == nil {
		w.values = map[variable][]string{}
	}
	key := variable{w.workload, name}
	if !slices.Contains(w.values[key], text) {
		w.values[key] = append(w.values[key], text)
	}
	if i := slices.Index(w.values[key], text); i > 0 {
		return fmt.Sprintf("%s-%d", Placeholder, i+1)
	}
	return Placeholder
}

// annotations looks into the copies of an object that kubectl and other tools keep in it.
func (w *walker) annotations(value any) {
	all, _ := value.(map[string]any)
	for key, raw := range all {
		text, isText := raw.(string)
		if !isText {
			continue
		}
		copied, isCopy := parse(text)
		switch {
		case isCopy:
			before := w.changes
			w.value("", copied)
			if w.changes > before {
				all[key] = format(copied, text)
				continue
			}
		case w.KeepEnv:
		case key == corev1.LastAppliedConfigAnnotation, strings.Contains(text, `"env"`), strings.Contains(text, "env:\n"):
			all[key] = w.replace(text, Placeholder)
			continue
		}
		// A key such as example.com/tls-secret names a Secret.
		if strings.HasSuffix(key, "secret") && !strings.HasSuffix(key, "client-secret") {
			all[key] = w.value("", text)
		} else {
			all[key] = w.value(key, text)
		}
	}
}

// parse reads text that is JSON, or YAML that may hold variables or a command line.
func parse(text string) (value any, ok bool) {
	has := func(field string) bool { return strings.Contains(text, field) }
	if !json.Valid([]byte(text)) && !slices.ContainsFunc([]string{"env:", "httpHeaders:", "args:", "command:"}, has) {
		return nil, false
	}
	documents, err := document.Split("", []byte(text))
	if err != nil || len(documents) != 1 || !strings.ContainsAny(string(documents[0].JSON[:1]), "{[") {
		return nil, false
	}
	err = document.Decode(documents[0].JSON, &value)
	return value, err == nil
}

// format writes a copy as it was written.
func format(value any, was string) string {
	marshal := yaml.Marshal
	if json.Valid([]byte(was)) {
		marshal = json.Marshal
	}
	text, _ := marshal(value) // it was parsed a moment ago
	return string(text)
}
