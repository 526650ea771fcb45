package poddir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// dataLink points to the current files. Programs that reload their settings watch for this name.
const dataLink = "..data"

// project makes dir hold exactly the files, in the kubelet's layout: each name is a link through
// ..data, so that all files change in one step. Pods mount such a volume read-only.
func project(dir string, files []provider.File, group *int64) error {
	files = slices.SortedStableFunc(slices.Values(files),
		func(a, b provider.File) int { return strings.Compare(a.Path, b.Path) })
	sum := sha256.New()
	links := map[string]bool{}
	for _, f := range files {
		name := filepath.Clean(f.Path)
		if !filepath.IsLocal(name) || name == "." || strings.HasPrefix(name, "..") {
			return fmt.Errorf("%q cannot be used as the path of a file", f.Path)
		}
		top, _, _ := strings.Cut(name, "/")
		links[top] = true
		fmt.Fprintf(sum, "%q %o %d %s", name, f.Mode, len(f.Data), f.Data)
	}
	// Naming the content makes a repeat cheap, and needs no memory of earlier calls.
	version := fmt.Sprintf("..%x", sum.Sum(nil)[:12])

	if current, _ := os.Readlink(filepath.Join(dir, dataLink)); current != version {
		next := filepath.Join(dir, dataLink+"_tmp")
		err := errors.Join(setAccess(dir, 0o755, group), writeFiles(filepath.Join(dir, version), files, group))
		if err != nil {
			return err
		}
		err = errors.Join(os.RemoveAll(next), os.Symlink(version, next), os.Rename(next, filepath.Join(dir, dataLink)))
		if err != nil {
			return err
		}
	}
	for name := range links {
		err := os.Symlink(filepath.Join(dataLink, name), filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !links[name] && name != dataLink && name != version {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

func writeFiles(dir string, files []provider.File, group *int64) error {
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	for _, f := range files {
		path, mode := filepath.Join(dir, f.Path), f.Mode.Perm()
		if group != nil {
			mode |= 0o440
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.Data, 0o600)); err != nil {
			return err
		}
		if err := setAccess(path, mode, group); err != nil {
			return err
		}
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return setAccess(path, 0o755, group)
	})
}
