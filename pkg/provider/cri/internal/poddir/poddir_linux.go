// Package poddir keeps the files that a node's pods need on the machine:
//
//	ROOT/UID/pod.json                       which pod this is, and the format's version
//	ROOT/UID/logs/CONTAINER/ATTEMPT.log
//	ROOT/UID/volumes/NAME/
//	ROOT/UID/attempts/CONTAINER/ATTEMPT/    hosts file, termination message and subPath mounts
//
// The caller keeps changes to one pod from overlapping.
package poddir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/crilog"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

const (
	recordName    = "pod.json"
	recordVersion = 1
)

type record struct {
	Version   int    `json:"version"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Root is the directory of one node's pods.
type Root string

// Dir is the directory of one pod.
type Dir struct {
	path string
	pod  provider.PodRef
}

// Pod returns the directory of a pod, whether or not it exists.
func (r Root) Pod(pod provider.PodRef) (Dir, error) {
	if err := checkName(string(pod.UID)); err != nil {
		return Dir{}, err
	}
	return Dir{path: filepath.Join(string(r), string(pod.UID)), pod: pod}, nil
}

// List returns the pods that have a directory.
func (r Root) List() ([]provider.PodRef, error) {
	entries, err := os.ReadDir(string(r))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var pods []provider.PodRef
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		path := filepath.Join(string(r), entry.Name(), recordName)
		encoded, err := os.ReadFile(path)
		if ignoreMissing(err) != nil {
			return nil, err
		}
		// A crash can leave the record missing or empty. The UID is enough to clear up after it.
		var rec record
		_ = json.Unmarshal(encoded, &rec)
		if rec.Version > recordVersion {
			return nil, fmt.Errorf("%s has version %d, and this version reads up to %d: upgrade kubectl vk",
				path, rec.Version, recordVersion)
		}
		pods = append(pods, provider.PodRef{Namespace: rec.Namespace, Name: rec.Name, UID: types.UID(entry.Name())})
	}
	return pods, nil
}

// Create makes the directory, unless it exists. Only root may enter: volumes inside are open to all.
func (d Dir) Create() error {
	if err := os.MkdirAll(d.LogDirectory(), 0o700); err != nil {
		return err
	}
	path := filepath.Join(d.path, recordName)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	encoded, err := json.Marshal(record{Version: recordVersion, Namespace: d.pod.Namespace, Name: d.pod.Name})
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(encoded, '\n'), 0o600)
}

// Remove deletes the directory and all in it.
func (d Dir) Remove() error { return removeTree(d.path) }

// LogDirectory returns the directory under which the runtime writes the pod's logs.
func (d Dir) LogDirectory() string { return filepath.Join(d.path, "logs") }

// Attempt is the files of one attempt of a container.
type Attempt struct {
	pod  Dir
	path string
	// Log is the file that the runtime writes the attempt's output to.
	Log string
}

// Attempt returns the files of an attempt, whether or not they exist.
func (r Root) Attempt(id provider.ID) (Attempt, error) {
	pod, err := r.Pod(id.Pod)
	if err := errors.Join(err, checkName(id.Container)); err != nil {
		return Attempt{}, err
	}
	return Attempt{
		pod:  pod,
		path: filepath.Join(pod.path, "attempts", id.Container, strconv.Itoa(id.Attempt)),
		Log:  filepath.Join(pod.LogDirectory(), translate.LogPath(id)),
	}, nil
}

// Remove deletes the attempt's files and its log.
func (a Attempt) Remove() error {
	return errors.Join(removeTree(a.path), ignoreMissing(os.Remove(a.Log)), ignoreMissing(os.Remove(crilog.Rotated(a.Log))))
}

// checkName keeps a name from the cluster or the runtime from leading out of its directory.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsRune(name, '/') {
		return fmt.Errorf("%q cannot be used as the name of a directory", name)
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
