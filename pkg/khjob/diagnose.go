package khjob

import (
	"context"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	podrecord "github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// Diagnose deepens the findings of a run that has not passed with its pod's events, node and
// logs. It never changes the verdict, and what it cannot read goes into run.Missing.
func (k *Cluster) Diagnose(ctx context.Context, run *CheckRun) {
	if run.Verdict == Passed {
		return
	}
	pod := run.outcome.pod
	if pod != nil && len(run.Logs) == 0 {
		k.readLogTails(ctx, run, []*corev1.Pod{pod})
	}
	switch {
	case podMayExplain(run):
		diagnoses, err := collect.Explain(ctx, k.client, []*corev1.Pod{pod}, collect.Options{Logs: run.captured})
		if err != nil {
			run.Missing.Note("the pod's diagnosis", err)
			break
		}
		run.Missing.Add(diagnoses[0].Missing...)
		if faults := faultsOf(diagnoses[0]); len(faults) > 0 {
			run.Findings = adopt(run, faults)
		}
	case run.Verdict == Errored && run.API == V2:
		k.citeEvictedPod(ctx, run)
	}
	if run.API == V3 && run.outcome.cause == causeNoReport {
		k.citeUnreadableNeighbours(ctx, run)
	}
	k.keepObjects(ctx, run)
}

func (run *CheckRun) cite(source diagnosis.Source, text string) {
	run.Findings[0].Evidence = append(run.Findings[0].Evidence, diagnosis.Evidence{Source: source, Text: text})
}

// citeEvictedPod quotes the warnings about a pod that v2 has evicted, which are all that is left of it.
func (k *Cluster) citeEvictedPod(ctx context.Context, run *CheckRun) {
	const limit = 3
	podName := regexp.MustCompile("^" + regexp.QuoteMeta(run.Name) + `-\d{9,}$`)
	query := client.Query{Namespace: run.Namespace, FieldSelector: "involvedObject.kind=Pod,type=Warning"}
	var warnings []string
	err := client.Each(ctx, k.client, client.Events, query, func(event *corev1.Event) error {
		if podName.MatchString(event.InvolvedObject.Name) && !event.CreationTimestamp.Before(&run.CreatedAt) {
			warnings = append(warnings, event.Reason+": "+event.Message)
			run.Pod = event.InvolvedObject.Name
		}
		return nil
	})
	if err != nil {
		run.Missing.Note("events", err)
	}
	for _, warning := range warnings[:min(len(warnings), limit)] {
		run.cite(diagnosis.SourceEvent, warning)
	}
}

// citeUnreadableNeighbours looks for the one fault outside a run that keeps it from reporting.
// Few users may list all namespaces, so it falls back to the run's own and never complains.
func (k *Cluster) citeUnreadableNeighbours(ctx context.Context, run *CheckRun) {
	neighbours, err := client.List(ctx, k.client, healthChecks, client.Query{})
	if err != nil {
		neighbours, _ = client.List(ctx, k.client, healthChecks, client.Query{Namespace: run.Namespace})
	}
	var names []string
	for _, check := range neighbours {
		if _, err := time.ParseDuration(check.Spec.Timeout); err != nil && check.Spec.Timeout != "" {
			names = append(names, client.RefOf(check).String())
		}
	}
	if len(names) > 0 {
		run.cite(diagnosis.SourceSpec, "Kuberhealthy refuses all reports while a HealthCheck has a timeout that it cannot read: "+strings.Join(names, ", "))
	}
}

// keepObjects reads the run's objects in full, since they may be removed before a dump.
func (k *Cluster) keepObjects(ctx context.Context, run *CheckRun) {
	kinds := []client.Kind[unstructured.Unstructured]{{Resource: run.API.runResource()}}
	if run.API == V2 {
		kinds = append(kinds, client.As[unstructured.Unstructured](states))
	}
	run.objects = nil
	for _, kind := range kinds {
		if objects, _ := client.List(ctx, k.client, kind, client.Query{Namespace: run.Namespace, Name: run.Name}); len(objects) > 0 {
			run.objects = append(run.objects, objects[0])
		}
	}
}

// Evidence is what record.Dump needs to write diagnosed runs to dir. It includes the
// pods and logs that Wait saw before they were evicted or removed.
func Evidence(dir string, runs []*CheckRun) podrecord.DumpOptions {
	opts := podrecord.DumpOptions{Dir: dir}
	for _, run := range runs {
		if run.Verdict == Passed {
			continue
		}
		if run.outcome.pod != nil {
			opts.Pods = append(opts.Pods, run.outcome.pod)
		}
		opts.Objects, opts.Logs = append(opts.Objects, run.objects...), append(opts.Logs, run.captured...)
	}
	return opts
}
