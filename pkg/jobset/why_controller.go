package jobset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The rules in this file find out why the JobSet controller has not done its part.

// controllerPatience is how long the controller may take to act before that counts as a fault.
const controllerPatience = 15 * time.Second

var controllerLogCommand = diagnosis.Kubectl("jobset-system", "logs", "deployment/jobset-controller-manager")

// missingJobs names the Jobs that the controller should have created by now.
func (e *evidence) missingJobs() (names []string) {
	exists := map[string]bool{}
	for _, job := range e.jobs {
		exists[job.Name] = true
	}
	for i := range e.js.Spec.ReplicatedJobs {
		rjob := &e.js.Spec.ReplicatedJobs[i]
		if e.blockedBy(rjob) != nil {
			continue
		}
		for index := range min(rjob.replicas(), maxReplicas) {
			if name := e.js.jobName(rjob.Name, index); !exists[name] {
				names = append(names, name)
			}
		}
	}
	return names
}

func creationRefused(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js, missing := e.js, e.missingJobs()
	event := e.events.latest(js.UID, "JobCreationFailed", "HeadlessServiceCreationFailed", "PVCCreationFailed")
	if len(missing) == 0 || event == nil {
		return nothing()
	}
	// The controller joins one line for each Job, and an old event may be about Jobs that exist now.
	lines := strings.Split(event.Message, "\n")
	what, message := "Service or claim", lines[0]
	if event.Reason == "JobCreationFailed" {
		i := slices.IndexFunc(lines, func(line string) bool {
			name, _, _ := strings.Cut(strings.TrimPrefix(line, `job "`), `"`)
			return slices.Contains(missing, name)
		})
		if i < 0 {
			return nothing()
		}
		what = "Jobs"
		if _, message, _ = strings.Cut(lines[i], "creation failed with error: "); message == "" {
			message = lines[i]
		}
	}

	f := found(CauseCreateRejected, "the controller cannot create its %s: %s", what, message)
	switch {
	case strings.Contains(message, "exceeded quota"):
		f.Cause = diagnosis.CauseQuotaExceeded
		f = f.try(js.kubectl("describe", "resourcequota"))
	case strings.Contains(message, "already exists"):
		// A replacement leaves such events behind, and so does a Job that is on its way out.
		if js.Annotations[annotationReplaces] != "" && !slices.ContainsFunc(e.strays, func(job *batchv1.Job) bool { return job.DeletionTimestamp == nil }) && js.reconciled() {
			return nothing()
		}
		f = found(CauseJobNameTaken, "a Job that is not its own has a name that it needs: %s", message).try(js.kubectl("get", "jobs"))
	case strings.Contains(message, "is invalid") && what == "Jobs":
		f = found(CauseJobTemplateInvalid, "the Job API rejects its template: %s", message).
			try(js.kubectl("delete", "jobset", js.Name)).permanent()
	}
	return f.because(diagnosis.SourceEvent, "%s, last at %s", event.Reason, clock(podfacts.LastSeen(event))).
		because(diagnosis.SourceStatus, "not created: %s", some(missing)).as(diagnosis.Failing)
}

func controllerAbsent(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if e.js.reconciled() || len(e.jobs) > 0 {
		return nothing()
	}
	if e.now.Sub(e.js.CreationTimestamp.Time) < controllerPatience {
		return found(CauseAwaitingController, "the JobSet controller has not picked it up yet").try(readyCommand(e.js)).as(diagnosis.Waiting)
	}
	if e.eventsUnknown {
		return found(diagnosis.CauseUnknown, "the JobSet has no Jobs and no status: its template is bad or no controller runs, and only its events could tell which").
			try(controllerCommand).as(diagnosis.Unknown)
	}
	return found(CauseNoController, "no JobSet controller has acted on it").
		because(diagnosis.SourceStatus, "it was created at %s and has no Jobs, no status and no event about a failure", clock(e.js.CreationTimestamp.Time)).
		try(controllerCommand, controllerLogCommand).as(diagnosis.Failing)
}

func reconcileStalled(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js := e.js
	for i := range js.Spec.ReplicatedJobs {
		rjob := &js.Spec.ReplicatedJobs[i]
		jobs := slices.DeleteFunc(e.current(rjob), func(job *batchv1.Job) bool { return !awaitsResize(rjob, job) })
		if reason := jobAPIObjection(rjob, rjob.pods()); reason != "" && len(jobs) > 0 {
			return found(CauseReconcileStalled, "the controller is stuck on a size that the Job API does not take, and does nothing else for this JobSet: %s", reason).
				because(diagnosis.SourceSpec, "%s asks for %s, and Job %s has %d", rjob.Name, plural(rjob.pods(), "pod"), jobs[0].Name, jobPods(jobs[0])).
				try(js.command("scale", "-r", rjob.Name, "--pods", fmt.Sprint(jobPods(jobs[0])))).permanent().as(diagnosis.Failing)
		}
	}
	owed, quiet := e.owed(), e.lastActivity()
	if owed == "" || e.now.Sub(quiet) < controllerPatience {
		return nothing()
	}
	return found(CauseReconcileStalled, "the JobSet controller is down or stuck: %s", owed).
		because(diagnosis.SourceStatus, "neither the JobSet nor its Jobs have changed since %s", clock(quiet)).
		try(controllerCommand, controllerLogCommand).as(diagnosis.Failing)
}

// owed describes something that the controller should have done, or is empty.
func (e *evidence) owed() string {
	if slices.ContainsFunc(slices.Concat(e.jobs, e.strays), func(job *batchv1.Job) bool { return job.DeletionTimestamp != nil }) {
		return ""
	}
	if missing := e.missingJobs(); len(missing) > 0 {
		return "it has not created " + some(missing)
	}
	for _, job := range e.jobs {
		rjob, _ := e.js.replicatedJob(job.Labels[labelReplicatedJob])
		switch {
		case e.outdated(job):
			return "it has not restarted Job " + job.Name
		case jobCondition(job, batchv1.JobFailed) != nil:
			return "it has not acted on the failure of Job " + job.Name
		case rjob == nil || jobFinished(job):
		case e.js.Spec.Suspend && !jobSuspended(job):
			return "it has not suspended Job " + job.Name
		case !e.js.Spec.Suspend && jobSuspended(job) && e.blockedBy(rjob) == nil:
			return "it has not resumed Job " + job.Name
		case awaitsResize(rjob, job):
			return fmt.Sprintf("it has not resized Job %s from %s to %d", job.Name, plural(jobPods(job), "pod"), rjob.pods())
		}
	}
	if len(e.jobs) > 0 && !slices.ContainsFunc(e.jobs, func(job *batchv1.Job) bool { return !jobSucceeded(job) }) {
		return "every Job has succeeded, and it has not marked the JobSet completed"
	}
	return ""
}

// lastActivity is the time of the latest write to the JobSet or one of its Jobs.
func (e *evidence) lastActivity() (latest time.Time) {
	note := func(meta *metav1.ObjectMeta) {
		times := []time.Time{latest, meta.CreationTimestamp.Time}
		for _, entry := range meta.ManagedFields {
			if entry.Time != nil {
				times = append(times, entry.Time.Time)
			}
		}
		latest = slices.MaxFunc(times, time.Time.Compare)
	}
	note(&e.js.ObjectMeta)
	for _, job := range e.jobs {
		note(&job.ObjectMeta)
	}
	return latest
}
