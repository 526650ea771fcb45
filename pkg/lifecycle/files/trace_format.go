package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

const (
	TraceKind    = "PodTrace"
	TraceVersion = 1
	maxTraceLine = 64 << 20
)

// TraceHeader is a trace's first line.
type TraceHeader struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Namespace       string    `json:"namespace,omitempty"`
	Selector        string    `json:"selector,omitempty"`
	Redacted        bool      `json:"redacted"`
}

// TraceRecord is every other line. Readers skip types that they do not know.
type TraceRecord struct {
	Time   time.Time        `json:"time"`
	Type   RecordType       `json:"type"`
	Action evidence.Action  `json:"action,omitempty"`
	Object json.RawMessage  `json:"object,omitempty"`
	Log    *evidence.RunLog `json:"log,omitempty"`
	Text   string           `json:"text,omitempty"`
}

type RecordType string

const (
	RecordPod     RecordType = "pod"
	RecordNode    RecordType = "node"
	RecordEvent   RecordType = "event"
	RecordLog     RecordType = "log"
	RecordMissing RecordType = "missing"
	RecordEnd     RecordType = "end"
)

// readTrace replays a trace. Only its last line may be broken, as it is after a kill.
func readTrace(s *lifecycle.Snapshot, name string, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxTraceLine)
	var broken error
	var begun, ended bool
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		var err error
		switch {
		case len(line) == 0:
			continue
		case broken != nil:
			return broken
		case !begun:
			if err := readTraceHeader(s, line); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			begun = true
		default:
			ended, err = readTraceRecord(s, line)
		}
		if err != nil {
			if broken = fmt.Errorf("%s:%d: not a trace record: %w", name, number, err); !cutShort(line) {
				return broken
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("%s: a line is longer than the limit of %d MiB", name, maxTraceLine>>20)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !ended {
		s.Missing.Add(diagnosis.Gap{What: "trace", Why: "it was cut short, so later changes are not in it"})
	}
	s.AttachRunLogs()
	return nil
}

func cutShort(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func readTraceHeader(s *lifecycle.Snapshot, line []byte) error {
	var header TraceHeader
	err := json.Unmarshal(line, &header)
	switch {
	case header.Version > TraceVersion:
		return fmt.Errorf("the trace has format version %d, and this program reads version %d; upgrade the plugin", header.Version, TraceVersion)
	case err != nil:
		return fmt.Errorf("the first line is not the header of a trace: %w", err)
	case header.Kind != TraceKind || header.Version != TraceVersion:
		return errors.New("the first line is not the header of a trace")
	}
	s.Time = podfacts.Latest(s.Time, header.Time)
	return nil
}

func readTraceRecord(s *lifecycle.Snapshot, line []byte) (ended bool, err error) {
	var record TraceRecord
	if err := json.Unmarshal(line, &record); err != nil {
		return false, err
	}
	var obj evidence.Object
	switch record.Type {
	case RecordPod:
		obj = &corev1.Pod{}
	case RecordNode:
		obj = &corev1.Node{}
	case RecordEvent:
		obj = &corev1.Event{}
	case RecordMissing:
		s.Missing.Add(diagnosis.ParseGap(record.Text))
	case RecordLog:
		if record.Log == nil {
			return false, errors.New("it has no log")
		}
		s.StartHistory(record.Log.Pod).AddLog(*record.Log)
	}
	if obj != nil {
		if err := json.Unmarshal(record.Object, obj); err != nil {
			return false, err
		}
		if pod, ok := obj.(*corev1.Pod); ok {
			s.StartHistory(client.RefOf(pod)).Observe(s.Pod(client.RefOf(pod)), pod, record.Action, record.Time)
		}
		s.Put(obj)
		if record.Type == RecordNode {
			s.SetAbsent(evidence.NodeKey(obj.GetName()), record.Action == evidence.ActionDeleted)
		}
	}
	s.Time = podfacts.Latest(s.Time, record.Time)
	return record.Type == RecordEnd, nil
}
