package client

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
)

// Manifest is one object read from a file.
type Manifest struct {
	// Source is the file, with the line if it holds several documents. Start
	// every message about the object with it.
	Source string
	Object *unstructured.Unstructured
}

// Decode reads the object into a typed value, refusing unknown fields.
func (m Manifest) Decode(into any) error {
	value, err := m.Object.MarshalJSON()
	if err == nil {
		err = document.Decode(value, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.Source, err)
	}
	return nil
}

// ManifestOptions say what ReadManifests reads.
type ManifestOptions struct {
	// Paths are files, directories (their .yaml, .yml and .json files) and "-".
	Paths []string
	// Recursive descends into subdirectories.
	Recursive bool
	// Stdin is what "-" reads.
	Stdin io.Reader
}

// ReadManifests reads YAML or JSON in UTF-8 or UTF-16, with Lists flattened.
// A path that holds no object is an error.
func ReadManifests(opts ManifestOptions) ([]Manifest, error) {
	var all []Manifest
	for _, path := range opts.Paths {
		manifests, err := readPath(path, opts)
		if err != nil {
			return nil, err
		}
		if len(manifests) == 0 {
			return nil, fmt.Errorf("%s: holds no Kubernetes objects", displayName(path))
		}
		all = append(all, manifests...)
	}
	return all, nil
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func readPath(path string, opts ManifestOptions) ([]Manifest, error) {
	if path == "-" {
		if opts.Stdin == nil {
			return nil, errors.New("there is no standard input to read")
		}
		text, err := document.ReadAll(displayName(path), opts.Stdin)
		if err != nil {
			return nil, err
		}
		return ParseManifests(displayName(path), text)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readFile(path)
	}
	var all []Manifest
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		// A mounted ConfigMap repeats its files in hidden directories.
		case entry.IsDir() && name != "." && (!opts.Recursive || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		manifests, err := readFile(filepath.Join(path, name))
		all = append(all, manifests...)
		return err
	})
	return all, err
}

func readFile(path string) ([]Manifest, error) {
	text, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseManifests(path, text)
}

// ParseManifests is ReadManifests for UTF-8 text in memory, which may hold no object.
func ParseManifests(name string, text []byte) ([]Manifest, error) {
	documents, err := document.Split(name, text)
	if err != nil {
		return nil, err
	}
	var manifests []Manifest
	for _, doc := range documents {
		source := name
		if len(documents) > 1 {
			source = fmt.Sprintf("%s:%d", name, doc.Line)
		}
		var value any
		if err := document.Decode(doc.JSON, &value); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if manifests, err = appendObjects(manifests, source, value); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func appendObjects(manifests []Manifest, source string, value any) (_ []Manifest, err error) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if manifests, err = appendObjects(manifests, fmt.Sprintf("%s, item %d", source, i+1), item); err != nil {
				return nil, err
			}
		}
		return manifests, nil
	case map[string]any:
		obj := &unstructured.Unstructured{Object: value}
		if _, hasItems := value["items"]; hasItems && strings.HasSuffix(obj.GetKind(), "List") {
			return appendObjects(manifests, source, listItems(obj))
		}
		for _, field := range []string{"kind", "apiVersion"} {
			if text, _ := value[field].(string); text == "" {
				return nil, fmt.Errorf("%s: not a Kubernetes object: it has no %q", source, field)
			}
		}
		return append(manifests, Manifest{Source: source, Object: obj}), nil
	default:
		return nil, fmt.Errorf("%s: not a Kubernetes object: expected fields such as apiVersion and kind", source)
	}
}

// listItems gives the items of a typed list, such as a PodList, the kind that
// the server leaves out.
func listItems(list *unstructured.Unstructured) any {
	if list.Object["items"] == nil {
		return []any{}
	}
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.GetKind(), "List"), list.GetAPIVersion()
		}
	}
	return list.Object["items"]
}
