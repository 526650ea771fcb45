package record

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

const (
	logDeadline     = 20 * time.Second
	logsAtOnce      = 6
	maxKubeletLogs  = 20
	kubeletLogLines = 20_000
)

// logTask is the log of one run, on its way to a file.
type logTask struct {
	key  evidence.LogKey
	file string
	// ask is set if the cluster may have the log. Caught is what the snapshot has of it.
	ask    bool
	caught string

	// tail is the end of what was written, and err says why nothing or only a part was.
	tail string
	err  error
}

// writeNewLogs writes the logs of the dump's pods, and of other pods whose logs the rules have read.
// It reports whether any such pod was new.
func (d *dumper) writeNewLogs(ctx context.Context) bool {
	s := d.snapshot
	explaining := map[client.Ref]bool{}
	for _, log := range s.Logs() {
		explaining[log.Key().Pod] = true
	}
	var tasks []*logTask
	for _, pod := range slices.Backward(s.Pods()) {
		if ref := client.RefOf(pod); d.podDirs[ref] == "" && (d.pods[ref] != nil || explaining[ref]) {
			tasks = append(tasks, d.logTasks(pod)...)
			d.writeRunLogs(pod)
		}
	}
	// Once ctx has ended, what was caught earlier is still to be written.
	client.Bulk(context.WithoutCancel(ctx), tasks, client.BulkOptions[*logTask]{Workers: logsAtOnce}, func(task *logTask) error {
		d.writeLog(ctx, task)
		return nil
	})
	for _, task := range tasks {
		if task.err != nil {
			d.gaps = append(d.gaps, diagnosis.Gap{What: task.file, Why: diagnosis.ReasonOf(task.err)})
		}
		if key := task.key; task.tail != "" {
			s.AddLog(key.Log(task.tail))
			d.index.Logs = append(d.index.Logs, format.Log{
				File: task.file, Pod: key.Pod, Container: key.Container, Previous: key.Previous,
			})
			d.logs++
		}
	}
	return len(tasks) > 0
}

func (d *dumper) logTasks(pod *corev1.Pod) (tasks []*logTask) {
	add := func(key evidence.LogKey, file string, ran bool) {
		// The name of a pod that is gone may belong to another pod by now.
		ask := ran && !d.snapshot.Gone(pod)
		tasks = append(tasks, &logTask{key: key, file: file, ask: ask, caught: d.snapshot.LogText(key)})
	}
	for _, c := range evidence.ContainersOf(pod) {
		key := evidence.LogKey{Pod: client.RefOf(pod), Container: c.Name}
		file := path.Join(d.dirOf(pod), text.FileName(c.Name))
		ranBefore := c.LastTerminationState.Terminated != nil
		add(key, file+".log", c.State.Running != nil || c.State.Terminated != nil || ranBefore)
		key.Previous = true
		add(key, file+".previous.log", ranBefore)
	}
	return tasks
}

func (d *dumper) writeLog(ctx context.Context, task *logTask) {
	var content string
	pod := task.key.Pod
	if task.ask {
		ctx, cancel := context.WithTimeout(ctx, logDeadline)
		defer cancel()
		opts := client.LogOptions{Container: task.key.Container, Previous: task.key.Previous}
		content, task.err = d.client.LogText(ctx, pod, opts, evidence.MaxLogBytes)
	}
	if content == "" && task.caught != "" {
		content, task.err = task.caught, nil
	}
	if content == "" {
		return
	}
	masked := []byte(d.redactor.masker(pod.Namespace, pod.UID).Mask(content))
	d.out.write(task.file, masked)
	tail := text.Tail{Limit: evidence.MaxTailBytes / 8}
	_, _ = tail.Write(masked)
	task.tail = tail.String()
}

// writeRunLogs writes the log of each failed run that a trace saved.
func (d *dumper) writeRunLogs(pod *corev1.Pod) {
	dir := d.dirOf(pod)
	if h := d.snapshot.History(client.RefOf(pod)); h != nil {
		for _, log := range h.Logs {
			file := path.Join(dir, fmt.Sprintf("%s.run-%d.log", text.FileName(log.Container), log.Run))
			d.out.write(file, []byte(d.redactor.masker(pod.Namespace, pod.UID).Mask(log.Text)))
			d.logs++
		}
	}
}

// writeKubeletLogs takes the nodes of unwell pods first, since it reads only so many.
func (d *dumper) writeKubeletLogs(ctx context.Context, diagnoses []lifecycle.PodDiagnosis) {
	var nodes []string
	hosted := map[string][]client.Ref{}
	for _, verdict := range []diagnosis.Verdict{diagnosis.Failing, diagnosis.Unknown, diagnosis.Waiting, diagnosis.Healthy} {
		for _, pod := range diagnoses {
			if pod.Verdict != verdict || pod.Node == "" {
				continue
			}
			if hosted[pod.Node] == nil {
				nodes = append(nodes, pod.Node)
			}
			hosted[pod.Node] = append(hosted[pod.Node], pod.Metadata)
		}
	}
	if len(nodes) > maxKubeletLogs {
		why := fmt.Sprintf("only those of %d of %d nodes were asked for", maxKubeletLogs, len(nodes))
		d.gaps.Add(diagnosis.Gap{What: "kubelet logs", Why: diagnosis.Reason(why)})
		nodes = nodes[:maxKubeletLogs]
	}
	failures := client.Bulk(ctx, nodes, client.BulkOptions[string]{Workers: maxKubeletLogs}, func(node string) error {
		return d.writeKubeletLog(ctx, node, hosted[node])
	})
	failed := map[diagnosis.Reason][]string{}
	for i, err := range failures {
		if err == nil {
			d.logs++
		} else {
			failed[diagnosis.ReasonOf(err)] = append(failed[diagnosis.ReasonOf(err)], nodes[i])
		}
	}
	for why, nodes := range failed {
		d.gaps.Add(diagnosis.Gap{What: "kubelet log of " + text.Few(slices.Sorted(slices.Values(nodes))), Why: why})
	}
}

func (d *dumper) writeKubeletLog(ctx context.Context, node string, pods []client.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, logDeadline/2)
	defer cancel()
	lines, err := d.client.NodeLog(ctx, node, kubeletLogLines)
	if err != nil {
		return err
	}
	// A kubelet logs the whole spec of a container that it cannot start.
	known := d.redactor.masker("", "")
	for _, pod := range pods {
		known = known.With(d.redactor.masker("", pod.UID))
	}
	d.out.write(path.Join("nodes", text.FileName(node), "kubelet.log"), []byte(known.Mask(strings.Join(lines, "\n")+"\n")))
	return nil
}
