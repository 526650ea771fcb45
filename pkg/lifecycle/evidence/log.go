package evidence

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Log is the output of one run of a container, with or without the kubelet's timestamps.
type Log struct {
	Namespace, Pod, Container string
	// PodUID tells pods of one name apart. It may be empty.
	PodUID types.UID
	// Previous marks the run before the current one, as in "kubectl logs --previous".
	Previous bool
	Text     string
}

// LogKey names a log.
type LogKey struct {
	Pod       client.Ref
	Container string
	Previous  bool
}

// Key names the log.
func (l Log) Key() LogKey {
	return LogKey{client.Ref{Namespace: l.Namespace, Name: l.Pod, UID: l.PodUID}, l.Container, l.Previous}
}

// Log gives the key its text.
func (k LogKey) Log(text string) Log {
	return Log{
		Namespace: k.Pod.Namespace, Pod: k.Pod.Name, PodUID: k.Pod.UID,
		Container: k.Container, Previous: k.Previous, Text: text,
	}
}

func (k LogKey) gap(why diagnosis.Reason) diagnosis.Gap {
	return diagnosis.Gap{What: "log of " + k.Container, Why: why}
}

// The most of a log that is kept, in bytes: for a diagnosis, and in a dump.
const (
	MaxTailBytes = 256 << 10
	MaxLogBytes  = 32 << 20
)

type storedLog struct {
	text string
	// lender names the pod that the log was really read from.
	lender string
}

func (s *Store) putLog(key LogKey, log storedLog) {
	s.forget()
	set(&s.logs, key, log)
	delete(s.logFailures, key)
}

// AddLog stores a container's log.
func (s *Store) AddLog(log Log) { s.putLog(log.Key(), storedLog{text: log.Text}) }

// FailLog records why a log could not be read.
func (s *Store) FailLog(key LogKey, why diagnosis.Reason) {
	s.forget()
	set(&s.logFailures, key, why)
	delete(s.logs, key)
}

// LendLog lets the log of one pod stand for that of another, which fails alike.
func (s *Store) LendLog(from, to LogKey) {
	s.putLog(to, storedLog{text: s.LogText(from), lender: from.Pod.Name})
}

// LogText is empty if the store lacks the log.
func (s *Store) LogText(key LogKey) string {
	if log := s.logs[key]; log.text != "" {
		return log.text
	}
	key.Pod.UID = ""
	return s.logs[key].text
}

// Logs returns the logs that were read, in no order.
func (s *Store) Logs() []Log {
	var out []Log
	for key, log := range s.logs {
		if log.lender == "" {
			out = append(out, key.Log(log.text))
		}
	}
	return out
}
