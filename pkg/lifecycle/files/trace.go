package files

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

const maxTraceLine = 64 << 20

// trace replays a trace. Only its last line may be broken, as it is after a kill.
func (l *loader) trace(name string, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxTraceLine)
	replay := l.newReplay()
	var broken error
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		var err error
		switch {
		case len(line) == 0:
		case broken != nil:
			return broken
		case replay.header.Kind == "":
			replay.header, err = format.ParseHeader(line)
			if err != nil {
				return document.FileError(name, err)
			}
			l.snapshot.Time = podfacts.Latest(l.snapshot.Time, replay.header.Time)
		default:
			err = replay.record(line)
		}
		if err != nil {
			broken = fmt.Errorf("%s:%d: not a trace record: %w", name, number, err)
			if !cutShort(line) {
				return broken
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("%s: a line is longer than the limit of %d MiB", name, maxTraceLine>>20)
	} else if err != nil {
		return document.FileError(name, err)
	}
	if !replay.ended {
		l.incomplete(diagnosis.Gap{What: "trace", Why: "it was cut short, so later changes are not in it"})
	}
	replay.addSubjects()
	return document.FileError(name, replay.finish(l.saves.offer))
}

func cutShort(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// replay follows the changes of objects, of which each is later than those before it.
type replay struct {
	*loader
	header format.Header
	ended  bool
	// states holds the last state of each object, in the order in which they first appeared.
	states    []state
	positions map[identity]int
}

type state struct {
	evidence.Object
	size    int
	deleted bool
}

func (l *loader) newReplay() *replay { return &replay{loader: l, positions: map[identity]int{}} }

var recordedKinds = map[format.RecordType]string{
	format.RecordPod: "Pod", format.RecordNode: "Node", format.RecordEvent: "Event",
}

func (r *replay) record(line []byte) error {
	var record format.Record
	if _, err := document.DecodeKnown(line, &record); err != nil {
		return err
	}
	s := r.snapshot
	s.Time = podfacts.Latest(s.Time, record.Time)
	r.ended = record.Type == format.RecordEnd
	source := document.Object{APIVersion: "v1", Kind: recordedKinds[record.Type], JSON: record.Object}
	switch record.Type {
	case format.RecordObject:
		source = withOwnType(record.Object)
	case format.RecordMissing:
		gap := diagnosis.ParseGap(record.Text)
		s.Missing.Add(gap)
		if gap.What == "pods" {
			r.incomplete(gap)
		}
	case format.RecordLog:
		if record.Log == nil {
			return errors.New("it has no log")
		}
		s.StartHistory(record.Log.Pod).AddLog(*record.Log)
	}
	if source.Kind == "" {
		return nil
	}
	if !bytes.HasPrefix(source.JSON, []byte("{")) {
		return errors.New("it has no object")
	}
	obj, _, err := decodeObject(source)
	if err != nil || obj == nil {
		return err
	}
	return r.observe(evidence.Version{Time: record.Time, Action: record.Action, Object: obj}, len(source.JSON))
}

// watchEvent takes a record of "kubectl get --watch", which does not say when it was made.
func (r *replay) watchEvent(obj evidence.Object, change watch.EventType, size int) error {
	version := evidence.Version{Time: newestStamp(obj), Action: evidence.ActionListed, Object: obj}
	if change == watch.Deleted {
		version.Action = evidence.ActionDeleted
	}
	return r.observe(version, size)
}

func (r *replay) observe(version evidence.Version, size int) error {
	s, obj := r.snapshot, version.Object
	id := identityOf(obj)
	i, known := r.positions[id]
	if !known {
		i = len(r.states)
		r.positions[id] = i
		r.states = append(r.states, state{})
	}
	if len(r.states) > maxObjects {
		return fmt.Errorf("the input has more than the limit of %d objects", maxObjects)
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		old, _ := r.states[i].Object.(*corev1.Pod)
		h := s.StartHistory(client.RefOf(pod))
		if old == nil && r.header.Kind != "" {
			h.Begin(pod, version.Action, r.header.Time)
		}
		h.Observe(old, pod, version.Action, version.Time)
	}
	r.states[i] = state{obj, size, version.Action == evidence.ActionDeleted}
	if _, isEvent := obj.(*corev1.Event); r.Versions && !isEvent {
		s.Origin.AddVersion(version)
	}
	return nil
}

// finish hands on the last states. A workload that was cleaned up is no problem, unless it had failed.
func (r *replay) finish(keep func(evidence.Object, int) error) (err error) {
	for _, last := range r.states {
		switch obj := last.Object.(type) {
		case *corev1.Pod:
		case *corev1.Node:
			r.snapshot.SetAbsent(evidence.KeyOf(obj), last.deleted)
		case *batchv1.Job:
			if last.deleted && evidence.JobFailure(obj) == nil {
				continue
			}
			obj.DeletionTimestamp = nil
		default:
			if last.deleted {
				continue
			}
		}
		err = cmp.Or(err, keep(last.Object, last.size))
	}
	return err
}

// addSubjects names the recorded pods, their owners, and the workloads that the trace's selector matches.
func (r *replay) addSubjects() {
	selects := evidence.Query{Labels: r.header.Selector}.Matcher()
	subjects := r.saves.subjects
	for _, last := range r.states {
		switch last.Object.(type) {
		case *corev1.Event, *corev1.Node:
		case *corev1.Pod:
			subjects[evidence.KeyOf(last.Object)] = true
			const longest = 8 // owners may form a circle
			key := evidence.Controller(last.Object)
			for range longest {
				i, known := r.positions[identity{Key: key}]
				if !known {
					break
				}
				subjects[key] = true
				key = evidence.Controller(r.states[i].Object)
			}
		default:
			if selects(last.Object) {
				subjects[evidence.KeyOf(last.Object)] = true
			}
		}
	}
}
