package objects

import (
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// CauseMissedSchedule is found in a CronJob.
var CauseMissedSchedule = diagnosis.Declare(diagnosis.Declaration{
	ID: "cronjob-missed-schedule", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
	Meaning: "A run of the CronJob was due and has not started",
	Fix:     "End the run that blocks it, or check `startingDeadlineSeconds`, the time zone and the controller",
})

// ExplainCronJob is the rule for a CronJob. It is well if its runs start on time and the last one did not fail.
var ExplainCronJob = ruleFor(func(r *evidence.Reader, typed *batchv1.CronJob) evidence.Report {
	c := cronJob{typed, r}
	report := c.explain()
	report.State = "schedule " + c.Spec.Schedule
	return report
})

type cronJob struct {
	*batchv1.CronJob
	*evidence.Reader
}

func (c cronJob) explain() evidence.Report {
	if ptr.Deref(c.Spec.Suspend, false) {
		resume := diagnosis.Kubectl(c.Namespace, "patch", "cronjob", c.Name, "-p", `{"spec":{"suspend":false}}`).Changing()
		return only("", diagnosis.Found(diagnosis.CauseWorkloadSuspended, "the CronJob is suspended, and starts no runs").
			Try(resume))
	}
	if f, ok := c.refusal(); ok {
		return only("", f)
	}
	jobs := c.jobs()
	for _, job := range jobs {
		report, ok := c.Explain(job)
		// A run of an earlier template says nothing of the next, unless it is in that one's way.
		blocks := !evidence.JobFinished(job) && c.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent
		if ok && report.Verdict() == diagnosis.Failing && (c.current(job) || blocks) {
			return c.failedIn(job, report)
		}
		if evidence.JobFinished(job) {
			break
		}
	}
	if f, ok := c.missed(); ok {
		return only("", f)
	}
	return only("", c.lastRun(jobs))
}

// jobs returns the CronJob's runs, the newest first.
func (c cronJob) jobs() []*batchv1.Job {
	jobs := evidence.List[*batchv1.Job](c.Reader, evidence.Query{Kind: evidence.JobKind, Namespace: c.Namespace})
	jobs = slices.DeleteFunc(jobs, func(job *batchv1.Job) bool { return !metav1.IsControlledBy(job, c.CronJob) })
	slices.Reverse(jobs)
	slices.SortStableFunc(jobs, func(a, b *batchv1.Job) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	return jobs
}

// current reports whether a run was made from today's template. Admission may have added to it.
func (c cronJob) current(job *batchv1.Job) bool {
	return equality.Semantic.DeepDerivative(c.Spec.JobTemplate.Spec.Template, job.Spec.Template)
}

// failedIn passes on the findings of a run.
func (c cronJob) failedIn(job *batchv1.Job, report evidence.Report) evidence.Report {
	key := evidence.KeyOf(job)
	for i, f := range report.Findings {
		report.Findings[i].Root = roots.End(key, f)
		report.Findings[i].Summary = diagnosis.Found(f.Cause, "its run %s: %s", job.Name, f.Summary).Summary
	}
	return report
}

func (c cronJob) refusal() (diagnosis.Finding, bool) {
	events := c.EventsAbout(c.CronJob)
	e, ok := events.WithReason("FailedCreate").Newest()
	if !ok || !e.Last.After(podfacts.Latest(events.WithReason("SuccessfulCreate").LastTime(), c.lastScheduled())) {
		return diagnosis.Finding{}, false
	}
	detail := errtext.Gist(errtext.After(e.Message, "Error creating job: ", "is forbidden: "))
	f := diagnosis.Found(diagnosis.RefusalCause(e.Message), "the API server refuses its Jobs: %s", detail).
		Citing(e.Evidence()).Try(describe(c.CronJob))
	return c.Rules.Refusal(c.Reader, e.Message, f), true
}

func (c cronJob) lastScheduled() time.Time {
	return ptr.Deref(c.Status.LastScheduleTime, metav1.Time{}).Time
}

// due returns by when the run after the last one was to start. Without a time zone the schedule
// goes by the controller's, which could be any.
func (c cronJob) due() (time.Time, bool) {
	spec := c.Spec.Schedule
	if c.Spec.TimeZone != nil {
		spec = "TZ=" + *c.Spec.TimeZone + " " + spec
	}
	if !strings.Contains(spec, " ") && strings.Contains(spec, "TZ=") {
		return time.Time{}, false // the parser panics on a zone with no schedule
	}
	schedule, err := cron.ParseStandard(spec)
	if err != nil {
		return time.Time{}, false
	}
	var due time.Time
	last := evidence.FirstSet(c.lastScheduled(), c.CreationTimestamp.Time)
	for hours := -12; hours <= 14; hours++ {
		due = podfacts.Latest(due, schedule.Next(last.In(time.FixedZone("", hours*3600))))
	}
	return due, !due.IsZero() && !last.IsZero()
}

// lateStart is how long after its time a run counts as missed.
const lateStart = 2 * time.Minute

func (c cronJob) missed() (diagnosis.Finding, bool) {
	events := c.EventsAbout(c.CronJob).Since(c.lastScheduled())
	due, known := c.due()
	if e, ok := events.WithReason("UnparseableSchedule", "InvalidSchedule", "UnknownTimeZone").Newest(); ok && !known {
		return diagnosis.Found(CauseMissedSchedule, "it starts no runs: %s", e.Message).Citing(e.Evidence()).
			Try(describe(c.CronJob)), true
	}
	if !known || c.Now.Sub(due) < lateStart {
		return diagnosis.Finding{}, false
	}
	late := evidence.Span(due, c.Now)
	f := diagnosis.Found(CauseMissedSchedule, "a run is at least %s overdue; check that the CronJob controller runs", late)
	e, reported := events.WithReason("MissSchedule").Newest()
	switch {
	case len(c.Status.Active) > 0 && c.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent:
		blocker := evidence.Key{Kind: evidence.JobKind, Namespace: c.Namespace, Name: c.Status.Active[0].Name}
		f = diagnosis.Found(CauseMissedSchedule,
			"a run is at least %s overdue: Job %s still runs, and concurrencyPolicy is Forbid",
			late, blocker.Name).Try(blocker.Why())
	case reported:
		f = diagnosis.Found(CauseMissedSchedule, "a run is at least %s overdue: %s", late, e.Message).Citing(e.Evidence())
	case c.Spec.StartingDeadlineSeconds != nil:
		return diagnosis.Finding{}, false // it may have been suspended at the time, and then skips the run by design
	}
	return f.Try(describe(c.CronJob)), true
}

func (c cronJob) lastRun(jobs []*batchv1.Job) diagnosis.Finding {
	scheduled, succeeded := c.lastScheduled(), ptr.Deref(c.Status.LastSuccessfulTime, metav1.Time{}).Time
	switch {
	case len(jobs) > 0 && evidence.JobFailure(jobs[0]) != nil:
		return diagnosis.Found(diagnosis.CauseHealthy, "Scheduled; its template has changed since run %s failed",
			jobs[0].Name)
	case len(jobs) > 0 && !evidence.JobFinished(jobs[0]), len(jobs) == 0 && len(c.Status.Active) > 0:
		return diagnosis.Found(diagnosis.CauseHealthy, "Scheduled; a run is under way")
	case len(jobs) > 0 && jobs[0].CreationTimestamp.Unix() >= scheduled.Unix():
		return diagnosis.Found(diagnosis.CauseHealthy, "Scheduled; its last run, %s, succeeded", jobs[0].Name)
	case scheduled.IsZero():
		return diagnosis.Found(diagnosis.CauseHealthy, "Scheduled; its first run is yet to come")
	case !succeeded.Before(scheduled):
		return diagnosis.Found(diagnosis.CauseHealthy, "Scheduled; its last run succeeded %s ago",
			evidence.Span(succeeded, c.Now))
	}
	f := diagnosis.Found(diagnosis.CauseUnknown, "its run of %s ago has no recorded success, and that Job is not at hand",
		evidence.Span(scheduled, c.Now))
	if e, ok := c.EventsAbout(c.CronJob).Since(scheduled).WithReason("SawCompletedJob").Saying("Failed").Newest(); ok {
		f = diagnosis.Found(diagnosis.CauseJobFailed, "its run of %s ago failed, and that Job is gone",
			evidence.Span(scheduled, c.Now)).
			Citing(e.Evidence())
	}
	return f.Try(describe(c.CronJob))
}
