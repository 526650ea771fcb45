package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const (
	dumpLogDeadline = 20 * time.Second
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
	Logs []Log
	// Recording is a trace read by [Load]. Its events and logs stand in for those that are gone.
	Recording *Snapshot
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

	d := dumper{collector: newCollector(c), dumpWriter: w}
	s := d.snapshot
	d.adopt(opts.Recording)
	if err := s.Add(opts.Objects...); err != nil {
		return nil, err
	}
	pods := slices.SortedFunc(slices.Values(opts.Pods), comparePods)
	pods = slices.CompactFunc(pods, func(a, b *corev1.Pod) bool { return keyOf(a) == keyOf(b) })
	d.collect(ctx, pods, CollectOptions{SkipLogs: true, Logs: opts.Logs})
	d.fetchOwners(ctx, pods)
	d.fetchObjectEvents(ctx)

	d.writeObjects(pods)
	d.writeLogs(ctx, pods)
	diagnoses := diagnoseAll(pods, s)
	d.writeKubeletLogs(ctx, diagnoses)
	slices.SortFunc(d.gaps, func(a, b diagnosis.Gap) int { return strings.Compare(a.What, b.What) })
	missing := append(slices.Clone(s.Missing), d.gaps...)
	if err := w.finish(s, diagnoses, missing); err != nil {
		return nil, fmt.Errorf("cannot write the dump in %s: %w", opts.Dir, err)
	}
	return &DumpResult{TypeMeta: client.TypeMeta("PodDump"), Metadata: client.Ref{Name: opts.Dir}, Pods: len(pods), Logs: w.logs, Missing: missing}, nil
}

type dumper struct {
	*collector
	*dumpWriter
	// gaps are the logs that could not be read. The collector's lock guards them.
	gaps diagnosis.Gaps
}

func (d *dumper) adopt(recording *Snapshot) {
	if recording == nil {
		return
	}
	for _, named := range recording.events {
		for _, e := range named {
			d.snapshot.putEvent(e)
		}
	}
	d.snapshot.logs, d.snapshot.histories = maps.Clone(recording.logs), recording.histories
}

// fetchOwners goes two levels up, which reaches a Deployment or a CronJob.
func (d *dumper) fetchOwners(ctx context.Context, pods []*corev1.Pod) {
	owned := make([]metav1.Object, len(pods))
	for i, pod := range pods {
		owned[i] = pod
	}
	for range 2 {
		wanted := map[string]names{}
		for _, obj := range owned {
			if ref := metav1.GetControllerOfNoCopy(obj); ref != nil && lookup[object](d.snapshot, ref.Kind, obj.GetNamespace(), ref.Name) == nil {
				if wanted[ref.Kind] == nil {
					wanted[ref.Kind] = names{}
				}
				wanted[ref.Kind].Insert(nameOf(obj.GetNamespace(), ref.Name))
			}
		}
		together(
			func() { fetchNamed(ctx, d.collector, client.ReplicaSets, wanted["ReplicaSet"]) },
			func() { fetchNamed(ctx, d.collector, client.Deployments, wanted["Deployment"]) },
			func() { fetchNamed(ctx, d.collector, client.StatefulSets, wanted["StatefulSet"]) },
			func() { fetchNamed(ctx, d.collector, client.DaemonSets, wanted["DaemonSet"]) },
			func() { fetchNamed(ctx, d.collector, client.Jobs, wanted["Job"]) },
			func() { fetchNamed(ctx, d.collector, cronJobs, wanted["CronJob"]) },
		)
		owned = nil
		for _, obj := range slices.Concat(all[object](d.snapshot, "ReplicaSet"), all[object](d.snapshot, "Job")) {
			owned = append(owned, obj)
		}
	}
}

func (d *dumper) fetchObjectEvents(ctx context.Context) {
	var tasks []func()
	for kind, objects := range d.snapshot.objects {
		if about := sets.KeySet(objects); kind != "Lease" && kind != "VolumeAttachment" && kind != "Secret" {
			tasks = append(tasks, func() { d.fetchEvents(ctx, kind, about) })
		}
	}
	together(tasks...)
}

func (d *dumper) writeLogs(ctx context.Context, pods []*corev1.Pod) {
	var workers errgroup.Group
	workers.SetLimit(logsAtOnce / 2)
	for _, pod := range pods {
		dir := d.podDirs[keyOf(pod)]
		for _, c := range containersOf(pod) {
			file := path.Join(dir, text.FileName(c.Name))
			ranBefore := c.LastTerminationState.Terminated != nil
			workers.Go(func() error {
				d.writeLog(ctx, pod, logKey{keyOf(pod), c.Name, false}, file+".log", c.State.Running != nil || c.State.Terminated != nil || ranBefore)
				d.writeLog(ctx, pod, logKey{keyOf(pod), c.Name, true}, file+".previous.log", ranBefore)
				return nil
			})
		}
		if h := d.snapshot.histories[keyOf(pod)]; h != nil {
			for _, log := range h.logs {
				d.writeText(path.Join(dir, fmt.Sprintf("%s.run-%d.log", text.FileName(log.Container), log.Run)), log.Text)
			}
		}
	}
	_ = workers.Wait()
}

func (d *dumper) writeLog(ctx context.Context, pod *corev1.Pod, key logKey, file string, ran bool) {
	var content string
	var err error
	// The name of a pod that is gone may belong to another pod by now.
	if ran && !d.snapshot.Gone(pod) {
		ctx, cancel := context.WithTimeout(ctx, dumpLogDeadline)
		defer cancel()
		content, err = readLog(ctx, d.client, key, 0, maxLogBytes)
	}
	d.update(func(s *Snapshot) {
		if caught := s.logText(key); content == "" && caught != "" {
			content, err = caught, nil
		}
		if err != nil {
			d.gaps.Note(file, err)
		}
		tail := text.Tail{Limit: maxTailBytes / 8}
		_, _ = tail.Write([]byte(content))
		s.AddLog(key.log(tail.String()))
	})
	if content != "" {
		d.writeContainerLog(key, file, content)
	}
}

// writeKubeletLogs takes the nodes of unwell pods first, since it reads only so many.
func (d *dumper) writeKubeletLogs(ctx context.Context, diagnoses []PodDiagnosis) {
	worstFirst := slices.SortedStableFunc(slices.Values(diagnoses), func(a, b PodDiagnosis) int { return b.Verdict.Compare(a.Verdict) })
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
	var tasks []func()
	for _, node := range nodes {
		tasks = append(tasks, func() {
			ctx, cancel := context.WithTimeout(ctx, dumpLogDeadline/2)
			defer cancel()
			if content, err := readKubeletLog(ctx, d.client, node); err == nil {
				d.writeText(path.Join("nodes", text.FileName(node), "kubelet.log"), content)
			} else {
				d.update(func(*Snapshot) { failed[diagnosis.ReasonOf(err)] = append(failed[diagnosis.ReasonOf(err)], node) })
			}
		})
	}
	together(tasks...)
	for reason, nodes := range failed {
		d.gaps.Add(diagnosis.Gap{What: "kubelet log of " + text.Few(slices.Sorted(slices.Values(nodes))), Why: reason})
	}
}
