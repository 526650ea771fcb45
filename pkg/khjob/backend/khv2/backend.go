// Package khv2 runs checks as khjobs of Kuberhealthy 2.
package khv2

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

const (
	// setupTime passes between the start of the timeout and the creation of the pod.
	setupTime = 5 * time.Second
	// parallel is low because the controller sends five requests a second, and answers each report
	// only after one request for every khstate in the cluster.
	parallel = 4
)

var (
	jobs   = client.Kind[job]{Resource: check.VersionV2.WithResource("khjobs"), Install: backend.InstallHint}
	states = client.Kind[state]{Resource: check.VersionV2.WithResource("khstates"), Install: backend.InstallHint}
	checks = client.Kind[job]{Resource: check.VersionV2.WithResource("khchecks"), Install: backend.InstallHint}

	jobKind   = backend.Kind{Name: check.KindJob, Noun: "khjob", Resource: jobs.Resource}
	checkKind = backend.Kind{Name: check.KindCheck, Noun: "khcheck", Resource: checks.Resource}
	stateKind = backend.Kind{Name: "KuberhealthyState", Noun: "khstate", Resource: states.Resource}

	podMarks = backend.PodMarks{NameLabel: "kuberhealthy-check-name", IDLabel: "kuberhealthy-run-id", Genuine: isCheckerPod}
)

func isCheckerPod(pod *corev1.Pod) bool {
	// In its own namespace, the controller makes its pod the owner.
	owner := metav1.GetControllerOfNoCopy(pod)
	return pod.Labels["app"] == "kuberhealthy-check" && (owner == nil || owner.Kind == backend.PodKind.Name)
}

// Backend is Kuberhealthy 2.
type Backend struct{ client *client.Client }

// New sends no request.
func New(c *client.Client) *Backend { return &Backend{c} }

// Traits implements [backend.Backend].
func (*Backend) Traits() backend.Traits {
	return backend.Traits{API: backend.V2, Runs: jobKind, Checks: checkKind, Beside: stateKind, Parallel: parallel, SlowedByRuns: true}
}

// Object implements [backend.Backend].
func (*Backend) Object(run *check.Check, _ backend.Terms) (*unstructured.Unstructured, error) {
	if run.Timeout <= setupTime {
		return nil, fmt.Errorf("a timeout of %s cannot pass, "+
			"because Kuberhealthy v2 spends %s of it before it creates the pod: raise it", run.Timeout, setupTime)
	}
	return run.KuberhealthyJob()
}

// Start implements [backend.Backend].
func (b *Backend) Start(ctx context.Context, run *check.Check, terms backend.Terms) (backend.Record, error) {
	object, err := b.Object(run, terms)
	if err != nil {
		return nil, err
	}
	created, err := client.Create(ctx, b.client, jobs, object, client.CreateOptions{DryRun: terms.DryRun, FreshName: true})
	if err != nil {
		return nil, err
	}
	return newRecord(created), nil
}

// Remove deletes the job first: while it exists, the controller would write its state anew. What
// a khcheck of the same name may own is left.
func (b *Backend) Remove(ctx context.Context, known backend.Record) error {
	meta := known.Base().Meta
	in, err := b.list(ctx, backend.Scope{Namespace: meta.Namespace, Name: meta.Name}, backend.Partial)
	if err != nil || len(in.jobs) == 0 || in.jobs[0].UID != meta.UID {
		return err
	}
	r := in.join(in.jobs, in.checks)[0]
	if len(r.Missing) > 0 && !r.Managed() {
		return fmt.Errorf("cannot tell what belongs to it (%s)", r.Missing[0])
	}
	if err := jobKind.Object(r.job).Delete(ctx, b.client, client.DryRunNone); err != nil || r.shared {
		return err
	}
	rest := backend.PodObjects(r.Pods)
	if r.state != nil {
		rest = append(rest, stateKind.Object(r.state))
	}
	var failures []error
	for _, object := range rest {
		failures = append(failures, object.Delete(ctx, b.client, client.DryRunNone))
	}
	return errors.Join(failures...)
}

// Explain quotes the warnings about a pod that v2 has evicted, which are all that is left of it.
func (b *Backend) Explain(ctx context.Context, r backend.Record, o backend.Outcome, gaps *diagnosis.Gaps) []diagnosis.Evidence {
	const limit = 3
	if o.Verdict != backend.Errored || o.Pod != nil {
		return nil
	}
	meta := r.Base().Meta
	podName := regexp.MustCompile("^" + regexp.QuoteMeta(meta.Name) + `-\d{9,}$`)
	query := client.Query{Namespace: meta.Namespace, FieldSelector: "involvedObject.kind=Pod,type=Warning"}
	var warnings []diagnosis.Evidence
	err := client.Each(ctx, b.client, client.Events, query, func(event *corev1.Event) error {
		if podName.MatchString(event.InvolvedObject.Name) && !event.CreationTimestamp.Before(&meta.CreationTimestamp) {
			warnings = append(warnings, diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: event.Reason + ": " + event.Message})
		}
		return nil
	})
	if err != nil {
		gaps.Note("events", err)
	}
	return warnings[:min(len(warnings), limit)]
}

// Owners implements [backend.NameSharer].
func (b *Backend) Owners(ctx context.Context, namespace string) (backend.OwnerCheck, error) {
	query := client.Query{Namespace: namespace}
	listedJobs, err := client.List(ctx, b.client, client.As[metav1.PartialObjectMetadata](jobs), query)
	if err != nil {
		return nil, err
	}
	listedChecks, err := client.List(ctx, b.client, client.As[metav1.PartialObjectMetadata](checks), query)
	if err != nil && !client.IsNotInstalled(err) {
		return nil, err
	}
	jobsNow, checksNow := backend.ByName(listedJobs), backend.ByName(listedChecks)
	return func(ref client.Ref, planned backend.Record) error {
		if planned != nil && planned.Base().Recurring {
			return nil
		}
		name := client.Ref{Namespace: ref.Namespace, Name: ref.Name}
		r, isRun := planned.(*record)
		if checksNow[name] != nil && (!isRun || !r.shared) {
			return fmt.Errorf("%s %w: a khcheck now has its name", ref, client.ErrChanged)
		}
		if job := jobsNow[name]; job != nil && (!isRun || job.ResourceVersion != r.job.ResourceVersion) {
			return fmt.Errorf("khjobs %s %w", ref, client.ErrChanged)
		}
		return nil
	}, nil
}
