package collect

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

const (
	// logTailLines reaches the start of a Go program's dump of its goroutines.
	logTailLines = 1000
	// logDeadline covers the tails that are started together: the nodes of broken pods often do not answer.
	logDeadline = 4 * time.Second
	// logsAtOnce is within the 25 idle connections that the API server keeps to a node.
	logsAtOnce = 24
	// maxLogReads bounds the load on the nodes when thousands of pods are broken.
	maxLogReads = 250

	tooManyLogs diagnosis.Reason = "not read, as so many pods are failing; name this one to read it"
)

// likeness is equal for containers that get one log between them.
type likeness struct {
	namespace, owner, container string
	cause                       diagnosis.Cause
}

// logGroup is a log that is read, and those that it stands for.
type logGroup struct {
	first  evidence.LogWant
	others []evidence.LogWant
	// answers is written by the goroutine that reads, and is complete after wait.
	answers []logAnswer
}

type logAnswer struct {
	key     evidence.LogKey
	text    string
	failure diagnosis.Reason
}

// logReader reads tails in the background. They reach the snapshot only through store.
type logReader struct {
	client *client.Client
	opts   Options
	slots  chan struct{}
	reads  sync.WaitGroup

	asked       sets.Set[evidence.LogKey]
	alike       map[likeness]*logGroup
	early       map[evidence.LogKey]*logGroup
	earlyOwners sets.Set[likeness]
	// unstored holds the groups that were started since the last store.
	unstored []*logGroup
	started  int
}

func newLogReader(c *client.Client, opts Options) *logReader {
	return &logReader{
		client: c, opts: opts, slots: make(chan struct{}, logsAtOnce),
		asked: sets.New[evidence.LogKey](), alike: map[likeness]*logGroup{},
		early: map[evidence.LogKey]*logGroup{}, earlyOwners: sets.New[likeness](),
	}
}

func likenessOf(want evidence.LogWant, s *lifecycle.Snapshot) likeness {
	return likeness{want.Pod.Namespace, s.OwnerName(want.Pod), want.Runs[0].Container, want.Cause}
}

// wouldStartEarly reports whether a log of the pod may be read before the events are known, and so
// before it is known which pods fail alike. That is done for one pod of each owner.
func (l *logReader) wouldStartEarly(pod *corev1.Pod, s *lifecycle.Snapshot) bool {
	return l.started < maxLogReads && !l.earlyOwners.Has(likeness{namespace: pod.Namespace, owner: s.OwnerName(pod)})
}

func (l *logReader) startEarly(ctx context.Context, wants []evidence.LogWant, s *lifecycle.Snapshot) {
	for _, want := range wants {
		if l.early[want.Runs[0]] != nil || !l.wouldStartEarly(want.Pod, s) {
			continue
		}
		l.early[want.Runs[0]] = l.launch(ctx, want, time.Now().Add(logDeadline))
		if owner := s.OwnerName(want.Pod); owner != "" {
			l.earlyOwners.Insert(likeness{namespace: want.Pod.Namespace, owner: owner})
		}
	}
}

// start begins to read the logs that are new, and reports whether there is anything to store.
func (l *logReader) start(ctx context.Context, wants []evidence.LogWant, s *lifecycle.Snapshot) bool {
	if l.opts.SkipLogs {
		return false
	}
	deadline := time.Now().Add(logDeadline)
	// A log that is already being read stands for those that fail alike, so those come first.
	for _, want := range wants {
		if group := l.early[want.Runs[0]]; group != nil && l.isNew(want) {
			l.standFor(likenessOf(want, s), group)
		}
	}
	for _, want := range wants {
		if !l.isNew(want) {
			continue
		}
		if key := likenessOf(want, s); l.alike[key] != nil {
			l.alike[key].others = append(l.alike[key].others, want)
		} else {
			l.standFor(key, l.launch(ctx, want, deadline))
		}
	}
	return len(l.unstored) > 0
}

// isNew is true once for each log.
func (l *logReader) isNew(want evidence.LogWant) bool {
	before := len(l.asked)
	return len(l.asked.Insert(want.Runs[0])) > before
}

func (l *logReader) standFor(key likeness, group *logGroup) {
	if key.owner != "" && !l.opts.EveryLog {
		l.alike[key] = group
	}
}

func (l *logReader) launch(ctx context.Context, want evidence.LogWant, deadline time.Time) *logGroup {
	group := &logGroup{first: want}
	l.unstored = append(l.unstored, group)
	// Pods without an owner must not leave the groups with no reads.
	limit := maxLogReads
	if len(want.Pod.OwnerReferences) > 0 {
		limit += maxLogReads / 2
	}
	if l.started >= limit && !l.opts.EveryLog {
		group.answers = []logAnswer{{key: want.Runs[0], failure: tooManyLogs}}
		return group
	}
	l.started++
	l.reads.Go(func() {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		group.answers = l.read(ctx, want.Runs)
	})
	return group
}

// read tries the next run only if the node no longer has this one.
func (l *logReader) read(ctx context.Context, runs []evidence.LogKey) (answers []logAnswer) {
	l.slots <- struct{}{}
	defer func() { <-l.slots }()
	for _, key := range runs {
		opts := client.LogOptions{Container: key.Container, Previous: key.Previous, Tail: logTailLines}
		content, err := l.client.LogText(ctx, key.Pod, opts, evidence.MaxTailBytes)
		answer := logAnswer{key: key, text: content}
		if content == "" && err != nil {
			answer.failure = diagnosis.ReasonOf(err)
		}
		answers = append(answers, answer)
		if !errors.Is(err, client.ErrLogGone) && !apierrors.IsBadRequest(err) {
			break
		}
	}
	return answers
}

func (l *logReader) wait() { l.reads.Wait() }

func (l *logReader) store(s *lifecycle.Snapshot) {
	for _, group := range l.unstored {
		for _, answer := range group.answers {
			if answer.failure != "" {
				s.FailLog(answer.key, answer.failure)
			} else {
				s.AddLog(answer.key.Log(answer.text))
			}
		}
	}
	l.unstored = nil
}

// lend gives a log to the pods that fail alike if it changed the cause, as "exec format error" does,
// or led to another object, so that they stay one group. It reports whether it lent any.
func (l *logReader) lend(s *lifecycle.Snapshot) bool {
	var lenders []*logGroup
	for key, group := range l.alike {
		if len(group.others) == 0 {
			continue
		}
		f, _ := evidence.FindingIn(lifecycle.Diagnose(group.first.Pod, s, s.Time).Findings, key.container)
		if f.Cause != key.cause || f.Root != nil {
			lenders = append(lenders, group)
		}
	}
	for _, group := range lenders {
		read := group.answers[len(group.answers)-1].key
		for _, other := range group.others {
			s.LendLog(read, other.Runs[0])
		}
		group.others = nil
	}
	return len(lenders) > 0
}
