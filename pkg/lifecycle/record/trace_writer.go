package record

import (
	"cmp"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/logkeeper"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// traceWriter writes each record unbuffered, so that a kill loses at most part of one line.
type traceWriter struct {
	out       io.Writer
	header    format.Header
	redactor  *redactor
	serverNow func() time.Time

	started sync.Once
	// offset turns this machine's time into the API server's, which the objects' stamps go by.
	offset time.Duration

	mu  sync.Mutex
	err error
	// logs holds the runs whose log was written: true if it was read as the previous one.
	logs map[evidence.RunLog]bool
}

func newTraceWriter(opts TraceOptions, serverNow func() time.Time) *traceWriter {
	return &traceWriter{
		out: opts.Out, redactor: newRedactor(opts.ShowEnv), serverNow: serverNow, logs: map[evidence.RunLog]bool{},
		header: format.Header{
			TypeMeta: client.TypeMeta(format.TraceKind), Version: format.TraceVersion, Time: time.Now(),
			Namespace: opts.Query.Namespace, Selector: opts.Query.LabelSelector, Redacted: !opts.ShowEnv,
		},
	}
}

// begin is called once the API server has answered, and so told its time.
func (w *traceWriter) begin() {
	w.started.Do(func() {
		w.offset = time.Until(w.serverNow()).Round(time.Millisecond)
		w.header.Time = w.header.Time.Add(w.offset).UTC()
		w.line(json.Marshal(w.header))
	})
}

func (w *traceWriter) line(data []byte, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, err)
	if w.err == nil {
		_, w.err = w.out.Write(append(data, '\n'))
	}
}

func (w *traceWriter) write(record format.Record) {
	w.begin()
	record.Time = evidence.FirstSet(record.Time, time.Now()).Add(w.offset).UTC()
	w.line(json.Marshal(record))
}

func (w *traceWriter) writeObject(kind format.RecordType, how evidence.Action, obj evidence.Object) {
	record := format.Record{Time: time.Now(), Type: kind, Action: how}
	w.redactor.learn(obj)
	fields, err := w.redactor.object(obj)
	if err == nil {
		record.Object, err = json.Marshal(fields)
	}
	if err != nil {
		w.line(nil, err)
		return
	}
	w.write(record)
}

// writeLog lets a log that was read as the previous one win: it cannot be that of a later run.
func (w *traceWriter) writeLog(run logkeeper.Run, text string) {
	log := evidence.RunLog{Pod: run.Pod, Container: run.Container, Run: run.Number}
	w.mu.Lock()
	superseded := w.logs[log]
	w.logs[log] = superseded || run.Previous
	w.mu.Unlock()
	if !superseded {
		log.Text = w.redactor.masker(run.Pod.Namespace, run.Pod.UID).Mask(text)
		w.write(format.Record{Type: format.RecordLog, Log: &log})
	}
}

func (w *traceWriter) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
