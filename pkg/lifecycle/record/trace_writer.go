package record

import (
	"cmp"
	"encoding/json"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/redact"
)

// traceWriter writes each record unbuffered, so that a kill loses at most part of one line.
type traceWriter struct {
	out     io.Writer
	header  files.TraceHeader
	started sync.Once

	mu  sync.Mutex
	err error
	// logs holds the runs whose log was written: true if it was read as the previous one.
	logs map[evidence.RunLog]bool
}

func NewTraceWriter(opts TraceOptions) *traceWriter {
	return &traceWriter{out: opts.Out, logs: map[evidence.RunLog]bool{}, header: files.TraceHeader{
		TypeMeta: client.TypeMeta(files.TraceKind), Version: files.TraceVersion, Time: time.Now().UTC(),
		Namespace: opts.Query.Namespace, Selector: opts.Query.LabelSelector, Redacted: !opts.ShowEnv,
	}}
}

func (w *traceWriter) begin() {
	w.started.Do(func() { w.line(json.Marshal(w.header)) })
}

func (w *traceWriter) line(data []byte, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err = cmp.Or(w.err, err); w.err == nil {
		_, w.err = w.out.Write(append(data, '\n'))
	}
}

func (w *traceWriter) Write(record files.TraceRecord) {
	w.begin()
	record.Time = evidence.FirstSet(record.Time, time.Now()).UTC()
	w.line(json.Marshal(record))
}

func (w *traceWriter) WriteObject(kind files.RecordType, how evidence.Action, obj runtime.Object) {
	record := files.TraceRecord{Time: time.Now(), Type: kind, Action: how}
	fields, err := redact.Object(obj, !w.header.Redacted)
	if err == nil {
		record.Object, err = json.Marshal(fields)
	}
	if err != nil {
		w.line(nil, err)
		return
	}
	w.Write(record)
}

// WriteLog lets a log that was read as the previous one win: it cannot be that of a later run.
func (w *traceWriter) WriteLog(log evidence.RunLog, previous bool) {
	run := evidence.RunLog{Pod: log.Pod, Container: log.Container, Run: log.Run}
	w.mu.Lock()
	superseded := w.logs[run]
	w.logs[run] = superseded || previous
	w.mu.Unlock()
	if !superseded {
		w.Write(files.TraceRecord{Type: files.RecordLog, Log: &log})
	}
}

func (w *traceWriter) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
