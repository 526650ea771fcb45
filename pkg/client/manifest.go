package client

import (
	"bytes"
	"cmp"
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
	// Source is the file, with the line of any document but the first. Start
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
		return parseManifests(displayName(path), document.UTF8(opts.Stdin))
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
	file, err := document.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return parseManifests(path, document.UTF8(file))
}

// ParseManifests is ReadManifests for UTF-8 text in memory, which may hold no object.
func ParseManifests(name string, text []byte) ([]Manifest, error) {
	return parseManifests(name, bytes.NewReader(text))
}

func parseManifests(name string, text io.Reader) ([]Manifest, error) {
	var manifests []Manifest
	err := document.Objects(name, text, func(obj document.Object) error {
		manifest := Manifest{Source: obj.Place(name), Object: &unstructured.Unstructured{}}
		if err := cmp.Or(obj.Validate(), document.Decode(obj.JSON, &manifest.Object.Object)); err != nil {
			return fmt.Errorf("%s: %w", manifest.Source, err)
		}
		manifest.Object.SetAPIVersion(obj.APIVersion)
		manifest.Object.SetKind(obj.Kind)
		manifests = append(manifests, manifest)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return manifests, nil
}
