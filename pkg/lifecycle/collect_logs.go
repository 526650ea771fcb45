package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	logTailLines = 200
	// logDeadline covers all tails together: the nodes of broken pods often do not answer.
	logDeadline  = 4 * time.Second
	logsAtOnce   = 12
	maxLogBytes  = 32 << 20
	maxTailBytes = 256 << 10
)

// logNeed is the log of one container, as the runs to try in turn.
type logNeed struct {
	trial
	container string
	runs      []logKey
}

func (n logNeed) cause(d PodDiagnosis) diagnosis.Cause {
	if i := slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Container == n.container }); i >= 0 {
		return d.Findings[i].Cause
	}
	return ""
}

func (c *collector) fetchLogs(ctx context.Context, trials []trial, everyLog bool) {
	type likeness struct {
		namespace, owner, container string
		cause                       diagnosis.Cause
	}
	var groups [][]logNeed
	index := map[likeness]int{}
	for _, t := range trials {
		for _, need := range c.logNeeds(t) {
			key := likeness{t.Namespace, t.diagnosis.Owner, need.container, need.cause(t.diagnosis)}
			if i, ok := index[key]; ok && key.owner != "" && !everyLog {
				groups[i] = append(groups[i], need)
			} else {
				index[key], groups = len(groups), append(groups, []logNeed{need})
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, logDeadline)
	defer cancel()
	var workers errgroup.Group
	workers.SetLimit(logsAtOnce)
	for _, group := range groups {
		workers.Go(func() error {
			c.fetchTail(ctx, group[0].runs)
			return nil
		})
	}
	_ = workers.Wait()
	for _, group := range groups {
		c.shareLog(group[0], group[1:])
	}
}

func (c *collector) logNeeds(t trial) []logNeed {
	var needs []logNeed
	for _, key := range t.wantedLogs {
		if len(needs) == 0 || needs[len(needs)-1].container != key.container {
			needs = append(needs, logNeed{trial: t, container: key.container})
		}
		last := &needs[len(needs)-1]
		last.runs = append(last.runs, key)
	}
	return slices.DeleteFunc(needs, func(n logNeed) bool {
		return slices.ContainsFunc(n.runs, func(key logKey) bool { return c.snapshot.logText(key) != "" })
	})
}

func (c *collector) fetchTail(ctx context.Context, runs []logKey) {
	for _, key := range runs {
		text, err := readLog(ctx, c.client, key, logTailLines, maxTailBytes)
		c.update(func(s *Snapshot) {
			if text != "" || err == nil {
				s.AddLog(key.log(text))
			} else {
				set(&s.logErrors, key, diagnosis.ReasonOf(err))
			}
		})
		if !errors.Is(err, client.ErrLogGone) && !apierrors.IsBadRequest(err) {
			return
		}
	}
}

// shareLog lends a log to the pods that fail alike if it changed the cause, as "exec format error"
// does, so that they stay one group.
func (c *collector) shareLog(first logNeed, others []logNeed) {
	s := c.snapshot
	if len(others) == 0 || first.cause(Diagnose(first.Pod, s, s.Time)) == first.cause(first.diagnosis) {
		return
	}
	text := strings.Join(newSubject(first.Pod, s, s.Time).log(first.container, first.runs[0].previous, !first.runs[0].previous), "\n")
	for _, other := range others {
		s.AddLog(other.runs[0].log(text))
		set(&s.lentLogs, other.runs[0], first.Name)
	}
}

func (k logKey) log(text string) Log {
	return Log{Namespace: k.pod.namespace, Pod: k.pod.name, PodUID: k.pod.uid, Container: k.container, Previous: k.previous, Text: text}
}

// readLog returns at most the last limit bytes of a log, and after an error what it got until then.
func readLog(ctx context.Context, c *client.Client, key logKey, lines int64, limit int) (string, error) {
	tail := text.Tail{Limit: limit}
	err := c.Logs(ctx, client.Ref{Namespace: key.pod.namespace, Name: key.pod.name},
		client.LogOptions{Container: key.container, Previous: key.previous, Tail: lines},
		func(line client.LogLine) error {
			if !line.Time.IsZero() {
				line.Text = line.Time.Format(time.RFC3339Nano) + " " + line.Text
			}
			_, err := tail.Write([]byte(line.Text + "\n"))
			return err
		})
	return tail.String(), err
}
