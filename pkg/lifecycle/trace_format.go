package lifecycle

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
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	traceKind    = "PodTrace"
	traceVersion = 1
	maxTraceLine = 64 << 20
)

// traceHeader is a trace's first line.
type traceHeader struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Namespace       string    `json:"namespace,omitempty"`
	Selector        string    `json:"selector,omitempty"`
	Redacted        bool      `json:"redacted"`
}

// traceRecord is every other line. Readers skip types that they do not know.
type traceRecord struct {
	Time   time.Time       `json:"time"`
	Type   recordType      `json:"type"`
	Action action          `json:"action,omitempty"`
	Object json.RawMessage `json:"object,omitempty"`
	Log    *runLog         `json:"log,omitempty"`
	Text   string          `json:"text,omitempty"`
}

type recordType string

const (
	recordPod     recordType = "pod"
	recordNode    recordType = "node"
	recordEvent   recordType = "event"
	recordLog     recordType = "log"
	recordMissing recordType = "missing"
	recordEnd     recordType = "end"
)

type action string

const (
	// actionListed is a state found by a list: the record's time is not the time of the change.
	actionListed   action = "listed"
	actionAdded    action = "added"
	actionModified action = "modified"
	actionDeleted  action = "deleted"
)

// readTrace replays a trace. Only its last line may be broken, as it is after a kill.
func (s *Snapshot) readTrace(name string, r io.Reader) error {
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
			if err := s.readTraceHeader(line); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			begun = true
		default:
			ended, err = s.readTraceRecord(line)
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
	s.attachRunLogs()
	return nil
}

func cutShort(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func (s *Snapshot) readTraceHeader(line []byte) error {
	var header traceHeader
	err := json.Unmarshal(line, &header)
	switch {
	case header.Version > traceVersion:
		return fmt.Errorf("the trace has format version %d, and this program reads version %d; upgrade the plugin", header.Version, traceVersion)
	case err != nil:
		return fmt.Errorf("the first line is not the header of a trace: %w", err)
	case header.Kind != traceKind || header.Version != traceVersion:
		return errors.New("the first line is not the header of a trace")
	}
	s.Time = podfacts.Latest(s.Time, header.Time)
	return nil
}

func (s *Snapshot) readTraceRecord(line []byte) (ended bool, err error) {
	var record traceRecord
	if err := json.Unmarshal(line, &record); err != nil {
		return false, err
	}
	var obj object
	switch record.Type {
	case recordPod:
		obj = &corev1.Pod{}
	case recordNode:
		obj = &corev1.Node{}
	case recordEvent:
		obj = &corev1.Event{}
	case recordMissing:
		s.Missing.Add(diagnosis.ParseGap(record.Text))
	case recordLog:
		if record.Log == nil {
			return false, errors.New("it has no log")
		}
		s.historyOf(keyOfRef(record.Log.Pod)).addLog(*record.Log)
	}
	if obj != nil {
		if err := json.Unmarshal(record.Object, obj); err != nil {
			return false, err
		}
		if pod, ok := obj.(*corev1.Pod); ok {
			s.historyOf(keyOf(pod)).observe(s.pods[keyOf(pod)], pod, record.Action, record.Time)
		}
		s.put(obj)
		if key := (objectKey{kind: "Node", name: obj.GetName()}); record.Type == recordNode {
			set(&s.absent, key, record.Action == actionDeleted)
		}
	}
	s.Time = podfacts.Latest(s.Time, record.Time)
	return record.Type == recordEnd, nil
}
