package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The marks of a trace.
const (
	TraceKind    = "PodTrace"
	TraceVersion = 1
)

// Header is a trace's first line.
type Header struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Namespace       string    `json:"namespace,omitempty"`
	Selector        string    `json:"selector,omitempty"`
	Redacted        bool      `json:"redacted"`
}

// Record is every other line.
type Record struct {
	Time   time.Time        `json:"time"`
	Type   RecordType       `json:"type"`
	Action evidence.Action  `json:"action,omitempty"`
	Object json.RawMessage  `json:"object,omitempty"`
	Log    *evidence.RunLog `json:"log,omitempty"`
	Text   string           `json:"text,omitempty"`
}

// RecordType says which fields a record has.
type RecordType string

// The types of records.
const (
	RecordPod     RecordType = "pod"
	RecordNode    RecordType = "node"
	RecordEvent   RecordType = "event"
	RecordObject  RecordType = "object" // of any other kind
	RecordLog     RecordType = "log"
	RecordMissing RecordType = "missing"
	RecordEnd     RecordType = "end"
)

// SniffLength is how much of a text [StartsTrace] needs.
const SniffLength = 512

// StartsTrace reports whether a UTF-8 text that starts so is a trace.
func StartsTrace(start []byte) bool {
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	return bytes.HasPrefix(firstLine, []byte("{")) && bytes.Contains(firstLine, []byte(`"`+TraceKind+`"`))
}

// ParseHeader refuses a version that it does not know.
func ParseHeader(line []byte) (header Header, err error) {
	err = json.Unmarshal(line, &header)
	switch {
	case header.Version > TraceVersion:
		return header, otherVersion("trace", header.Version, TraceVersion)
	case err != nil:
		return header, fmt.Errorf("the first line is not the header of a trace: %w", err)
	case header.Kind != TraceKind || header.Version != TraceVersion:
		return header, errors.New("the first line is not the header of a trace")
	}
	return header, nil
}
