package files

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// maxLogBytes bounds the logs that are kept from all directories and archives together.
const maxLogBytes = 512 << 20

// logFile is the log of a container. It has no key if it holds the frames of "kubectl cluster-info dump".
type logFile struct {
	key evidence.LogKey
	// from is the dump that it is part of, if any.
	from *dump
}

// wellPods says of each name whether all pods that had it are well.
func (s *saves) wellPods() map[evidence.Key]bool {
	well := map[evidence.Key]bool{}
	for _, obj := range s.newest {
		if pod, ok := obj.Object.(*corev1.Pod); ok {
			fine := (podfacts.Ready(pod) || pod.Status.Phase == corev1.PodSucceeded) && evidence.RestartsOf(pod) == 0
			other, seen := well[evidence.KeyOf(pod)]
			well[evidence.KeyOf(pod)] = fine && pod.DeletionTimestamp == nil && (other || !seen)
		}
	}
	return well
}

func (l *loader) readLogs(lay *layout) error {
	// The logs of a whole cluster are large, and a pod that is well has no use for its own.
	well := l.saves.wellPods()
	for file, log := range lay.logs {
		pod := log.key.Pod
		if pod.Name == "" {
			pod.Namespace, pod.Name = path.Base(path.Dir(path.Dir(file))), path.Base(path.Dir(file))
		}
		if well[evidence.Key{Kind: evidence.PodKind, Namespace: pod.Namespace, Name: pod.Name}] {
			delete(lay.logs, file)
		}
	}
	if len(lay.logs) == 0 {
		return nil
	}
	err := lay.walk(func(e entry) error {
		log, wanted := lay.logs[e.path]
		if !wanted || e.link {
			return nil
		}
		delete(lay.logs, e.path)
		if err := lay.readEntry(e, func(_ string, r io.Reader) error { return l.readLog(log, r) }); err != nil {
			l.snapshot.FailLog(log.key, diagnosis.ReasonOf(err))
		}
		return nil
	})
	for file, log := range lay.logs {
		l.snapshot.FailLog(log.key, diagnosis.Reason(file+" is not in the dump"))
	}
	return err
}

func (l *loader) readLog(log logFile, r io.Reader) error {
	if l.logBytes > maxLogBytes {
		return fmt.Errorf("the logs in the input are past the limit of %d MiB", maxLogBytes>>20)
	}
	if log.key.Container == "" {
		p := newPaste(document.UTF8(r))
		_, err := io.Copy(io.Discard, p)
		p.enter(inProse)
		for _, framed := range slices.DeleteFunc(p.logs, func(log pastedLog) bool { return !log.framed }) {
			l.logBytes += len(framed.Text)
			storeLog(&l.snapshot.Store, framed.Log)
		}
		return err
	}
	tail := text.Tail{Limit: evidence.MaxTailBytes}
	if _, err := io.Copy(&tail, document.UTF8(r)); err != nil {
		return err
	}
	if log.from != nil {
		if l.logTimes[log.key].After(log.from.index.Time) {
			return nil
		}
		l.logTimes[log.key] = log.from.index.Time
	}
	content := cmp.Or(tail.String(), l.snapshot.LogText(log.key))
	l.logBytes += len(content)
	l.snapshot.AddLog(log.key.Log(content))
	return nil
}
