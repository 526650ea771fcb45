package files

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	DumpVersion   = 1
	DumpIndexFile = "dump.json"
	DumpIndexKind = "PodDumpIndex"
)

// DumpIndex lists a dump's files, so that a reader ignores whatever else is in the directory.
type DumpIndex struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Redacted        bool      `json:"redacted"`
	// Objects are the files that hold Kubernetes objects.
	Objects []string    `json:"objects"`
	Logs    []DumpedLog `json:"logs"`
	// Gone are the pods that no longer existed.
	Gone []GonePod `json:"gone,omitempty"`
	// Absent are the nodes and other objects that were looked for and did not exist.
	Absent []corev1.ObjectReference `json:"absent,omitempty"`
	// Unread is the part of Missing that concerns objects and not logs.
	Unread  diagnosis.Gaps `json:"unread,omitempty"`
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

type DumpedLog struct {
	File      string     `json:"file"`
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Previous  bool       `json:"previous,omitempty"`
}

type GonePod struct {
	Pod  client.Ref `json:"pod"`
	Time time.Time  `json:"time"`
}

func ParseDumpIndex(name string, data []byte) (*DumpIndex, error) {
	var head struct {
		Kind    string `json:"kind"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(data, &head) != nil || head.Kind != DumpIndexKind {
		return nil, fmt.Errorf("%s is not the index of a pod dump", name)
	}
	if head.Version != DumpVersion {
		return nil, fmt.Errorf("%s: the dump has format version %d, and this program reads version %d; upgrade the plugin", name, head.Version, DumpVersion)
	}
	var index DumpIndex
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &index, nil
}
