package khjob

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// Diagnose deepens the findings of a run that has not passed with its pod's events, node and
// logs. It never changes the verdict, and what it cannot read goes into run.Missing.
func (k *Cluster) Diagnose(ctx context.Context, run *CheckRun) {
	if run.Verdict == Passed || !run.Started() {
		return
	}
	if pod := run.outcome.Pod; pod != nil && len(run.Logs) == 0 {
		k.ReadLogs(ctx, run, []*corev1.Pod{pod})
	}
	if run.outcome.FromLog != "" {
		run.quoteLog(k.client.Now())
	}
	if run.podMayExplain() {
		k.explainPod(ctx, run)
	}
	if explainer, ok := k.Backend(run.API).(backend.Explainer); ok {
		run.Findings[0] = run.Findings[0].Citing(explainer.Explain(ctx, run.record, run.outcome, &run.Missing)...)
	}
	k.keepObjects(ctx, run)
}

// quoteLog looks for the deciding line again, in more of the log than a pod's status holds.
func (run *CheckRun) quoteLog(now time.Time) {
	for _, log := range run.captured {
		if log.Container != run.outcome.FromLog {
			continue
		}
		o := run.outcome
		if reason := logtext.Explain(logtext.Lines(masker(o.Pod).Mask(log.Text))); reason.Line != "" {
			o.Errors = []string{reason.Line}
			run.conclude(o, now)
		}
	}
}

func (k *Cluster) explainPod(ctx context.Context, run *CheckRun) {
	diagnoses, err := collect.Explain(ctx, k.client, []*corev1.Pod{run.outcome.Pod}, collect.Options{Logs: run.captured})
	if err != nil {
		run.Missing.Note("the pod's diagnosis", err)
		return
	}
	d := diagnoses[0]
	if d.Verdict == diagnosis.Failing {
		run.Findings = run.adopt(d.Findings)
	}
	// A pipeline's role ends at its namespace, and the node adds nothing to a fault that is certain or
	// to a pod that ended by itself.
	_, certain := diagnosis.FirstPermanent(d.Findings)
	certain = certain || backend.EndedByItself(run.outcome.Pod)
	run.Missing.Add(slices.DeleteFunc(d.Missing, func(gap diagnosis.Gap) bool { return certain && gap.What == "nodes" })...)
}

// keepObjects reads the run's objects in full, since they may be removed before a dump.
func (k *Cluster) keepObjects(ctx context.Context, run *CheckRun) {
	run.objects = nil
	for _, kind := range []backend.Kind{run.kind, k.Backend(run.API).Traits().Beside} {
		if kind.Resource.Empty() {
			continue
		}
		query := client.Query{Namespace: run.Namespace, Name: run.Name}
		objects, _ := client.List(ctx, k.client, client.Kind[unstructured.Unstructured]{Resource: kind.Resource}, query)
		if len(objects) > 0 {
			run.objects = append(run.objects, objects[0])
		}
	}
}

// Evidence is what a dump needs to write diagnosed runs to dir. It includes the pods and logs
// that Wait saw before they were evicted or removed.
func Evidence(dir string, runs []*CheckRun) record.DumpOptions {
	opts := record.DumpOptions{Dir: dir}
	for _, run := range runs {
		if run.Verdict == Passed {
			continue
		}
		if run.outcome.Pod != nil {
			opts.Pods = append(opts.Pods, run.outcome.Pod)
		}
		opts.Objects = append(opts.Objects, run.objects...)
		opts.Logs = append(opts.Logs, run.captured...)
	}
	return opts
}
