// Package format declares what dumps and traces hold. Package record writes them, and package files
// reads them. New fields and record types may appear within a version, and readers skip them.
package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The marks of a dump.
const (
	DumpVersion = 1
	IndexKind   = "PodDumpIndex"
	IndexFile   = "dump.json"
	// NextIndexFile is there while a dump is being written, and stays if that fails.
	NextIndexFile = IndexFile + ".new"
)

// Index lists a dump's files, so that a reader ignores whatever else is in the directory.
type Index struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Redacted        bool      `json:"redacted"`
	// Partial says why objects that were asked for are lacking.
	Partial string `json:"partial,omitempty"`
	// Subjects are what the dump is about; the other objects only explain them. Without any, all are.
	Subjects []Key `json:"subjects,omitempty"`
	// Objects are the files that hold Kubernetes objects.
	Objects []string `json:"objects"`
	Logs    []Log    `json:"logs"`
	// Gone are the pods that no longer existed.
	Gone []GonePod `json:"gone,omitempty"`
	// Failed are the containers that a trace saw fail.
	Failed []FailedContainer `json:"failed,omitempty"`
	// Absent are the objects that were looked for and did not exist.
	Absent []Key `json:"absent,omitempty"`
	// Listed are the queries whose every object is in the dump.
	Listed []Query `json:"listed,omitempty"`
	// Unread is the part of Missing that concerns objects and not logs.
	Unread  diagnosis.Gaps `json:"unread,omitempty"`
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Log is the file of a container's log.
type Log struct {
	File      string     `json:"file"`
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Previous  bool       `json:"previous,omitempty"`
}

// GonePod says when a pod left the API server.
type GonePod struct {
	Pod  client.Ref `json:"pod"`
	Time time.Time  `json:"time"`
}

// FailedContainer says how many runs of a container failed.
type FailedContainer struct {
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Runs      int        `json:"runs"`
}

// Key is an [evidence.Key].
type Key struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// KeyOf gives the stored form.
func KeyOf(key evidence.Key) Key { return Key{key.Kind.Group, key.Kind.Kind, key.Namespace, key.Name} }

// Evidence gives the form in memory.
func (k Key) Evidence() evidence.Key {
	return evidence.Key{Kind: schema.GroupKind{Group: k.Group, Kind: k.Kind}, Namespace: k.Namespace, Name: k.Name}
}

// Query is an [evidence.Query].
type Query struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Selector  string `json:"selector,omitempty"`
	Node      string `json:"node,omitempty"`
}

// QueryOf gives the stored form.
func QueryOf(q evidence.Query) Query {
	return Query{q.Kind.Group, q.Kind.Kind, q.Namespace, q.Labels, q.Node}
}

// Evidence gives the form in memory.
func (q Query) Evidence() evidence.Query {
	kind := schema.GroupKind{Group: q.Group, Kind: q.Kind}
	return evidence.Query{Kind: kind, Namespace: q.Namespace, Labels: q.Selector, Node: q.Node}
}

// ParseIndex refuses a version that it does not know.
func ParseIndex(data []byte) (*Index, error) {
	var head struct {
		Kind    string `json:"kind"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(data, &head) != nil || head.Kind != IndexKind {
		return nil, errors.New("not the index of a pod dump")
	}
	if head.Version != DumpVersion {
		return nil, otherVersion("dump", head.Version, DumpVersion)
	}
	var index Index
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, err
	}
	// The first dumps named no groups.
	for i, key := range index.Absent {
		for _, kind := range []schema.GroupKind{
			evidence.LeaseKind, evidence.ReservationKind, evidence.ReplicaSetKind, evidence.DeploymentKind,
			evidence.StatefulSetKind, evidence.DaemonSetKind, evidence.JobKind, evidence.CronJobKind,
		} {
			if key.Group == "" && key.Kind == kind.Kind {
				index.Absent[i].Group = kind.Group
			}
		}
	}
	return &index, nil
}

func otherVersion(what string, found, known int) error {
	return fmt.Errorf("the %s has format version %d, and this program reads version %d; upgrade the plugin", what, found, known)
}
