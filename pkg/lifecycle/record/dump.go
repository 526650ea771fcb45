// Package record keeps evidence from a cluster: a dump of one moment, or a trace over time.
package record

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

const (
	dumpLogDeadline = 20 * time.Second
	logsAtOnce      = 6
	maxKubeletLogs  = 20
)

// DumpOptions say what [Dump] writes.
type DumpOptions struct {
	// Dir is created if need be. Files in it that are not part of the dump are left alone.
	Dir string
	// Pods need not exist any more.
	Pods []*corev1.Pod
	// Objects are written too, with their events. They may be typed or unstructured. Secrets are left out.
	Objects []runtime.Object
	// Logs are written where the cluster no longer has them.
	Logs []evidence.Log
	// Recording is a trace read by [Load]. Its events and logs stand in for those that are gone.
	Recording *lifecycle.Snapshot
	// ShowEnv keeps the literal values of environment variables.
	ShowEnv bool
}

// DumpResult says what [Dump] wrote.
type DumpResult struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata.Name is the directory.
	Metadata client.Ref `json:"metadata"`
	Pods     int        `json:"pods"`
	Logs     int        `json:"logs"`
	// Missing lists what could not be read, and why.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Dump writes pods with their owners, nodes, events, container logs and kubelet logs to a directory
// that [Load] reads. It writes what it has even if the cluster fails or ctx ends, and lists the
// rest as missing; only a file that cannot be written is an error.
func Dump(ctx context.Context, c *client.Client, opts DumpOptions) (*DumpResult, error) {
	w, err := openDump(opts.Dir, opts.ShowEnv)
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.root.Close() }()

	d := dumper{Collector: collect.New(c, collect.Options{SkipLogs: true}), client: c, dumpWriter: w}
	s := d.Snapshot
	d.adopt(opts.Recording)
	if err := s.Add(opts.Objects...); err != nil {
		return nil, err
	}
	pods := slices.SortedFunc(slices.Values(opts.Pods), evidence.ComparePods)
	pods = slices.CompactFunc(pods, func(a, b *corev1.Pod) bool { return client.RefOf(a) == client.RefOf(b) })
	for _, log := range opts.Logs {
		s.AddLog(log)
	}
	d.fetchEvidence(ctx, pods)

	d.writeObjects(pods)
	d.writeLogs(ctx, pods)
	diagnoses := lifecycle.DiagnoseAll(pods, s)
	d.writeKubeletLogs(ctx, diagnoses)
	slices.SortFunc(d.gaps, func(a, b diagnosis.Gap) int { return strings.Compare(a.What, b.What) })
	missing := append(slices.Clone(s.Missing), d.gaps...)
	if err := w.finish(s, diagnoses, missing); err != nil {
		return nil, fmt.Errorf("cannot write the dump in %s: %w", opts.Dir, err)
	}
	return &DumpResult{TypeMeta: client.TypeMeta("PodDump"), Metadata: client.Ref{Name: opts.Dir}, Pods: len(pods), Logs: w.logs, Missing: missing}, nil
}

type dumper struct {
	*collect.Collector
	*dumpWriter
	client *client.Client

	// mu guards the snapshot and gaps, which are the logs that could not be read.
	mu   sync.Mutex
	gaps diagnosis.Gaps
}

func (d *dumper) adopt(recording *lifecycle.Snapshot) {
	if recording == nil {
		return
	}
	for e := range recording.AllEvents() {
		d.Snapshot.Put(e)
	}
	for _, log := range recording.Logs() {
		d.Snapshot.AddLog(log)
	}
	for _, pod := range recording.Pods() {
		if h := recording.History(client.RefOf(pod)); h != nil {
			d.Snapshot.SetHistory(client.RefOf(pod), h)
		}
	}
}

// fetchEvidence gets all that the diagnoses need, and also the owners and everything's events.
func (d *dumper) fetchEvidence(ctx context.Context, pods []*corev1.Pod) {
	for _, pod := range pods {
		d.Snapshot.Put(pod)
	}
	quiet := []schema.GroupKind{evidence.LeaseKind, evidence.VolumeAttachmentKind, evidence.SecretKind}
	d.Run(ctx, func(r *evidence.Reader) {
		for _, pod := range pods {
			r.ExplainPod(pod)
			r.Owners(pod)
		}
		for _, obj := range r.Store.Objects() {
			if !slices.Contains(quiet, evidence.KindOf(obj)) {
				r.EventsAbout(obj)
			}
		}
	})
}

func (d *dumper) update(change func(*lifecycle.Snapshot)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(d.Snapshot)
}

func (d *dumper) writeLogs(ctx context.Context, pods []*corev1.Pod) {
	var workers errgroup.Group
	workers.SetLimit(logsAtOnce)
	for _, pod := range pods {
		dir := d.podDirs[client.RefOf(pod)]
		for _, c := range evidence.ContainersOf(pod) {
			file := path.Join(dir, text.FileName(c.Name))
			ranBefore := c.LastTerminationState.Terminated != nil
			workers.Go(func() error {
				d.writeLog(ctx, pod, evidence.LogKey{Pod: client.RefOf(pod), Container: c.Name}, file+".log", c.State.Running != nil || c.State.Terminated != nil || ranBefore)
				d.writeLog(ctx, pod, evidence.LogKey{Pod: client.RefOf(pod), Container: c.Name, Previous: true}, file+".previous.log", ranBefore)
				return nil
			})
		}
		if h := d.Snapshot.History(client.RefOf(pod)); h != nil {
			for _, log := range h.Logs {
				d.writeText(path.Join(dir, fmt.Sprintf("%s.run-%d.log", text.FileName(log.Container), log.Run)), log.Text)
			}
		}
	}
	_ = workers.Wait()
}

func (d *dumper) writeLog(ctx context.Context, pod *corev1.Pod, key evidence.LogKey, file string, ran bool) {
	var content string
	var err error
	// The name of a pod that is gone may belong to another pod by now.
	if ran && !d.Snapshot.Gone(pod) {
		ctx, cancel := context.WithTimeout(ctx, dumpLogDeadline)
		defer cancel()
		content, err = d.client.LogText(ctx, key.Pod, client.LogOptions{Container: key.Container, Previous: key.Previous}, evidence.MaxLogBytes)
	}
	d.update(func(s *lifecycle.Snapshot) {
		if caught := s.LogText(key); content == "" && caught != "" {
			content, err = caught, nil
		}
		if err != nil {
			d.gaps.Note(file, err)
		}
		tail := text.Tail{Limit: evidence.MaxTailBytes / 8}
		_, _ = tail.Write([]byte(content))
		s.AddLog(key.Log(tail.String()))
	})
	if content != "" {
		d.writeContainerLog(key, file, content)
	}
}

// writeKubeletLogs takes the nodes of unwell pods first, since it reads only so many.
func (d *dumper) writeKubeletLogs(ctx context.Context, diagnoses []lifecycle.PodDiagnosis) {
	worstFirst := slices.SortedStableFunc(slices.Values(diagnoses), func(a, b lifecycle.PodDiagnosis) int { return b.Verdict.Compare(a.Verdict) })
	var nodes []string
	for _, diagnosis := range worstFirst {
		if diagnosis.Node != "" && !slices.Contains(nodes, diagnosis.Node) {
			nodes = append(nodes, diagnosis.Node)
		}
	}
	if len(nodes) > maxKubeletLogs {
		why := fmt.Sprintf("only those of %d of %d nodes were asked for", maxKubeletLogs, len(nodes))
		d.gaps.Add(diagnosis.Gap{What: "kubelet logs", Why: diagnosis.Reason(why)})
		nodes = nodes[:maxKubeletLogs]
	}
	failed := map[diagnosis.Reason][]string{}
	var reads sync.WaitGroup
	for _, node := range nodes {
		reads.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, dumpLogDeadline/2)
			defer cancel()
			if content, err := readKubeletLog(ctx, d.client, node); err == nil {
				d.writeText(path.Join("nodes", text.FileName(node), "kubelet.log"), content)
			} else {
				d.update(func(*lifecycle.Snapshot) {
					failed[diagnosis.ReasonOf(err)] = append(failed[diagnosis.ReasonOf(err)], node)
				})
			}
		})
	}
	reads.Wait()
	for reason, nodes := range failed {
		d.gaps.Add(diagnosis.Gap{What: "kubelet log of " + text.Few(slices.Sorted(slices.Values(nodes))), Why: reason})
	}
}
