// Package files reads a snapshot from saved objects, dumps and traces, and defines the last two formats.
package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Options say what [Load] reads.
type Options struct {
	// Paths are files, directories and "-".
	Paths []string
	// Stdin is what "-" reads.
	Stdin io.Reader
	// Warn hears of fields and kinds that were not understood. They are no error, because a cluster may be
	// older or newer than this program.
	Warn func(message string)
}

// Load reads a snapshot from Kubernetes objects in YAML or JSON, from the output of
// "kubectl cluster-info dump", from a dump or from a trace.
func Load(opts Options) (*lifecycle.Snapshot, error) {
	l := loader{Options: opts, snapshot: &lifecycle.Snapshot{}, warned: map[string]bool{}}
	for _, path := range opts.Paths {
		if err := l.path(path); err != nil {
			return nil, err
		}
	}
	if s := l.snapshot; s.Time.IsZero() || l.plain {
		if newest := newestTime(s); newest.After(s.Time) {
			s.Time, s.NewestStamp = newest, newest
		}
	}
	return l.snapshot, nil
}

type loader struct {
	Options
	snapshot *lifecycle.Snapshot
	warned   map[string]bool
	// plain is set once objects have been read that came with no time of their own.
	plain bool
}

func (l *loader) path(path string) error {
	if path == "-" {
		if l.Stdin == nil {
			return errors.New("there is no standard input to read")
		}
		return l.read("standard input", l.Stdin)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return l.file(path)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		full := filepath.Join(path, name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir():
			if isDump, err := l.dump(full); isDump {
				return cmp.Or(err, fs.SkipDir)
			}
		case entry.Name() == "logs.txt":
			text, err := readLogFile(os.DirFS(path), name)
			l.takeClusterInfoLogs([]byte(text))
			return err
		case slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl"}, strings.ToLower(filepath.Ext(name))):
			return l.file(full)
		}
		return nil
	})
}

func (l *loader) file(path string) error {
	if filepath.Base(path) == DumpIndexFile {
		if isDump, err := l.dump(filepath.Dir(path)); isDump {
			return err
		}
	}
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, pathErr.Err)
	}
	defer func() { _ = file.Close() }()
	return l.read(path, file)
}

func (l *loader) read(name string, r io.Reader) error {
	buffered := bufio.NewReader(document.UTF8(r))
	start, _ := buffered.Peek(512)
	if firstLine, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n")); bytes.Contains(firstLine, []byte(`"`+TraceKind+`"`)) {
		return readTrace(l.snapshot, name, buffered)
	}
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > document.MaxFileSize {
			return fmt.Errorf("%s: larger than the limit of %d MiB; split it", name, document.MaxFileSize>>20)
		}
	}
	// Logs may hold any bytes, so they are taken out before the rest is checked.
	raw, err := io.ReadAll(io.LimitReader(buffered, document.MaxFileSize+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(raw) <= document.MaxFileSize {
		raw = l.takeClusterInfoLogs(raw)
	}
	text, err := document.ReadAll(name, bytes.NewReader(raw))
	if err != nil {
		return err
	}
	l.plain = true
	return l.objects(name, text)
}

func (l *loader) objects(name string, text []byte) error {
	manifests, err := client.ParseManifests(name, text)
	if err != nil {
		return err
	}
	for _, m := range manifests {
		if m.Object.GetKind() == "Secret" {
			continue
		}
		typed, err := scheme.Scheme.New(m.Object.GroupVersionKind())
		if err != nil {
			if m.Object.GetKind() == "Pod" {
				return fmt.Errorf("%s: a Pod has apiVersion v1, not %q", m.Source, m.Object.GetAPIVersion())
			}
			if m.Object.GetAPIVersion() == "v1" {
				l.warnOnce(m.Source, []error{fmt.Errorf("unknown kind %q", m.Object.GetKind())})
			}
			l.snapshot.Put(m.Object)
			continue
		}
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(m.Object.Object, typed, true)
		if strict, ok := runtime.AsStrictDecodingError(err); ok {
			l.warnOnce(m.Source, strict.Errors())
		} else if err != nil {
			// The strict decoder names the field that has the wrong type.
			return cmp.Or(m.Decode(typed), fmt.Errorf("%s: %w", m.Source, err))
		}
		if pod, ok := typed.(*corev1.Pod); ok && pod.Namespace == "" {
			pod.Namespace = corev1.NamespaceDefault
		}
		if obj, ok := typed.(evidence.Object); ok {
			l.snapshot.Put(obj)
		}
	}
	return nil
}

func (l *loader) warnOnce(source string, problems []error) {
	for _, problem := range problems {
		if l.Warn != nil && !l.warned[problem.Error()] {
			l.warned[problem.Error()] = true
			l.Warn(fmt.Sprintf("%s: ignoring %v", source, problem))
		}
	}
}

var clusterInfoLogStart = regexp.MustCompile(`(?m)^==== START logs for container (\S+) of pod (\S+)/(\S+) ====\r?\n`)

// takeClusterInfoLogs stores the logs that "kubectl cluster-info dump" frames, and returns the rest.
func (l *loader) takeClusterInfoLogs(text []byte) []byte {
	if !bytes.Contains(text, []byte("==== START logs for container ")) {
		return text
	}
	var rest []byte
	for {
		at := clusterInfoLogStart.FindSubmatchIndex(text)
		if at == nil {
			return append(rest, text...)
		}
		log := evidence.Log{Container: string(text[at[2]:at[3]]), Namespace: string(text[at[4]:at[5]]), Pod: string(text[at[6]:at[7]])}
		end := fmt.Sprintf("==== END logs for container %s of pod %s/%s ====", log.Container, log.Namespace, log.Pod)
		body, tail, _ := bytes.Cut(text[at[1]:], []byte(end))
		if log.Text = string(body[max(len(body)-evidence.MaxTailBytes, 0):]); !strings.HasPrefix(log.Text, "Request log error: ") {
			l.snapshot.AddLog(log)
		}
		rest, text = append(rest, text[:at[0]]...), tail
	}
}

// newestTime leaves out deletionTimestamp, which is a deadline and may lie in the future.
func newestTime(s *lifecycle.Snapshot) (newest time.Time) {
	see := func(times ...time.Time) {
		for _, t := range times {
			newest = podfacts.Latest(newest, t)
		}
	}
	for _, pod := range s.Pods() {
		see(pod.CreationTimestamp.Time, evidence.DeletionRequestedAt(pod))
		for _, c := range pod.Status.Conditions {
			see(c.LastTransitionTime.Time, c.LastProbeTime.Time)
		}
		for _, c := range evidence.ContainersOf(pod) {
			for _, run := range c.KnownRuns(nil) {
				see(run.StartedAt.Time, run.FinishedAt.Time)
			}
		}
	}
	for e := range s.AllEvents() {
		see(evidence.NewEvent(e).Last)
	}
	for _, obj := range s.Objects() {
		see(obj.GetCreationTimestamp().Time)
		switch obj := obj.(type) {
		case *corev1.Node:
			see(evidence.NodeReadiness(obj).LastHeartbeatTime.Time, evidence.NodeReadiness(obj).LastTransitionTime.Time)
		case *coordinationv1.Lease:
			if obj.Spec.RenewTime != nil {
				see(obj.Spec.RenewTime.Time)
			}
		}
	}
	return newest
}
