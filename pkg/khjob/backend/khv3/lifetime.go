package khv3

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// The controller repeats every HealthCheck at its interval, and its scheduler sleeps until the
// nearest due time that lies ahead. An installed check that overruns its interval has no such time,
// so a run with a long interval would stall it. Where that can happen, a run gets a short interval,
// which Renew moves on while the run is followed. In any case a Job with no pods owns the run, and
// takes it along when its deadline passes.
const (
	// shortInterval is the longest that a run keeps the scheduler asleep.
	shortInterval = 20 * time.Second
	// keptLong and keptBriefly are how long a run outlives its timeout, if it does not repeat
	// meanwhile and if it does.
	keptLong, keptBriefly = 15 * time.Minute, 2 * time.Minute
	// timerLabel marks the Job that limits the life of the run that it names.
	timerLabel = "kubectl-trio.io/expires"
)

var timerKind = backend.Kind{Name: "Job", Noun: "job", Resource: client.Jobs.Resource}

// lifePlan is a run's runInterval, and how long it may exist.
type lifePlan struct{ interval, life time.Duration }

func longIntervalPlan(run *check.Check, terms backend.Terms) lifePlan {
	life := terms.StartTimeout + run.Timeout + keptLong
	return lifePlan{interval: life + time.Minute, life: life}
}

// installedChecks is what the installed checks mean for a run's interval.
type installedChecks struct {
	seenAt time.Time
	// punctual says that some check always ends before it is due again. The scheduler then wakes in
	// time for that one, whatever a run's interval is.
	punctual bool
	// empty says that the cluster is known to have no installed check.
	empty bool
}

func survey(checks []*healthCheck, all bool) installedChecks {
	s := installedChecks{seenAt: time.Now(), empty: all}
	for _, installed := range checks {
		if !newRecord(installed).Recurring {
			continue
		}
		s.empty = false
		s.punctual = s.punctual || installed.interval() > installed.timeout()+timeoutDelay
	}
	return s
}

// plan gives a run that is followed the short interval even in an empty cluster, for the sake of a
// check that is installed meanwhile. That costs nothing but the renewals.
func (s installedChecks) plan(run *check.Check, terms backend.Terms) lifePlan {
	if s.punctual || s.empty && !terms.Attended {
		return longIntervalPlan(run, terms)
	}
	return lifePlan{interval: shortInterval, life: terms.StartTimeout + run.Timeout + keptBriefly}
}

func (b *Backend) installed(ctx context.Context, namespace string) installedChecks {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.seen[namespace].seenAt) > time.Minute {
		b.seen[namespace] = survey(b.listAll(ctx, namespace))
	}
	return b.seen[namespace]
}

// limitLife creates the Job that is to own the run.
func (b *Backend) limitLife(ctx context.Context, run *check.Check, terms backend.Terms) (lifePlan, []metav1.OwnerReference, error) {
	plan := b.installed(ctx, run.Namespace).plan(run, terms)
	object, err := check.Unstructured(timer(run, plan.life))
	if err != nil {
		return plan, nil, err
	}
	job, err := client.Create(ctx, b.client, client.Jobs, object, client.CreateOptions{FreshName: true})
	switch {
	case apierrors.IsForbidden(err):
		terms.Warn("a Job that would make the run expire is forbidden, so Kuberhealthy v3 repeats it until wait or reap removes it")
		return longIntervalPlan(run, terms), nil, nil
	case err != nil:
		return plan, nil, err
	case !terms.Attended:
		terms.Warn(fmt.Sprintf("Kuberhealthy v3 repeats a check until it is removed, "+
			"so this run expires in %s: wait for it before then", text.Duration(plan.life)))
	}
	return plan, []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: timerKind.Name, Name: job.Name, UID: job.UID}}, nil
}

// timer never has a pod. Its template is only there to be valid, also under Pod Security.
func timer(run *check.Check, life time.Duration) *batchv1.Job {
	unused := corev1.Container{Name: "unused", Image: "registry.k8s.io/pause:3.10", SecurityContext: backend.Restricted()}
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: timerKind.Name},
		ObjectMeta: metav1.ObjectMeta{Name: run.Name, Namespace: run.Namespace, Labels: map[string]string{timerLabel: run.Name}},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(0)), ActiveDeadlineSeconds: new(int64(life.Seconds())), TTLSecondsAfterFinished: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers:    []corev1.Container{unused},
			}},
		},
	}
}

// deleteTimer needs no permission: the Job goes by itself in the end.
func (b *Backend) deleteTimer(ctx context.Context, run metav1.Object) error {
	for _, owner := range run.GetOwnerReferences() {
		if owner.Kind != timerKind.Name || owner.Name != run.GetName() {
			continue
		}
		job := timerKind.Object(&metav1.ObjectMeta{Namespace: run.GetNamespace(), Name: owner.Name, UID: owner.UID})
		if err := job.Delete(ctx, b.client, client.DryRunNone); !apierrors.IsForbidden(err) && !errors.Is(err, client.ErrChanged) {
			return err
		}
	}
	return nil
}

// Renew moves the due time of a run with a short interval on, once that is near.
func (b *Backend) Renew(ctx context.Context, known backend.Record) error {
	r, ok := known.(*record)
	if !ok || !r.Managed() || r.check.Status.LastRunUnix == 0 {
		return nil
	}
	elapsed := b.client.Now().Sub(time.Unix(r.check.Status.LastRunUnix, 0))
	if r.check.interval()-elapsed > shortInterval*3/4 {
		return nil
	}
	interval := text.Duration((elapsed + shortInterval).Round(time.Second))
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"runInterval":%q}}`, r.Meta.UID, interval)
	_, err := client.Patch(ctx, b.client, healthChecks, client.RefOf(r.Meta), types.MergePatchType, patch, client.PatchOptions{})
	return err
}
