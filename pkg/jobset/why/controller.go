package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The rules in this file find out why the JobSet controller has not done its part.

// controllerPatience is how long the controller may take to act before that counts as a fault.
const controllerPatience = 15 * time.Second

var controllerLogCommand = diagnosis.Kubectl("jobset-system", "logs", "deployment/jobset-controller-manager")

// missingJobs names the Jobs that the controller should have created by now.
func (e *evidence) missingJobs() (names []string) {
	exists := map[string]bool{}
	for _, job := range e.Jobs {
		exists[job.Name] = true
	}
	for i := range e.JobSet.Spec.ReplicatedJobs {
		rjob := &e.JobSet.Spec.ReplicatedJobs[i]
		if e.BlockedBy(rjob) != nil {
			continue
		}
		for index := range min(rjob.JobCount(), model.MaxReplicas) {
			if name := e.JobSet.JobName(rjob.Name, index); !exists[name] {
				names = append(names, name)
			}
		}
	}
	return names
}

func creationRefused(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js, missing := e.JobSet, e.missingJobs()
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
		f = f.try(js.Kubectl("describe", "resourcequota"))
	case strings.Contains(message, "already exists"):
		// A replacement leaves such events behind, and so does a Job that is on its way out.
		if js.Annotations[model.AnnotationReplaces] != "" && !slices.ContainsFunc(e.Strays, func(job *batchv1.Job) bool { return job.DeletionTimestamp == nil }) && js.Reconciled() {
			return nothing()
		}
		f = found(CauseJobNameTaken, "a Job that is not its own has a name that it needs: %s", message).try(js.Kubectl("get", "jobs"))
	case strings.Contains(message, "is invalid") && what == "Jobs":
		f = found(CauseJobTemplateInvalid, "the Job API rejects its template: %s", message).
			try(js.Kubectl("delete", "jobset", js.Name)).permanent()
	}
	return f.because(diagnosis.SourceEvent, "%s, last at %s", event.Reason, clock(podfacts.LastSeen(event))).
		because(diagnosis.SourceStatus, "not created: %s", text.Few(missing)).as(diagnosis.Failing)
}

func controllerAbsent(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if e.JobSet.Reconciled() || len(e.Jobs) > 0 {
		return nothing()
	}
	if e.now.Sub(e.JobSet.CreationTimestamp.Time) < controllerPatience {
		return found(CauseAwaitingController, "the JobSet controller has not picked it up yet").try(model.ReadyCommand(e.JobSet)).as(diagnosis.Waiting)
	}
	if e.eventsUnknown {
		return found(diagnosis.CauseUnknown, "the JobSet has no Jobs and no status: its template is bad or no controller runs, and only its events could tell which").
			try(model.ControllerCommand).as(diagnosis.Unknown)
	}
	return found(CauseNoController, "no JobSet controller has acted on it").
		because(diagnosis.SourceStatus, "it was created at %s and has no Jobs, no status and no event about a failure", clock(e.JobSet.CreationTimestamp.Time)).
		try(model.ControllerCommand, controllerLogCommand).as(diagnosis.Failing)
}

func reconcileStalled(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js := e.JobSet
	for i := range js.Spec.ReplicatedJobs {
		rjob := &js.Spec.ReplicatedJobs[i]
		jobs := slices.DeleteFunc(e.Current(rjob), func(job *batchv1.Job) bool { return !model.AwaitsResize(rjob, job) })
		if reason := model.JobAPIObjection(rjob, rjob.PodCount()); reason != "" && len(jobs) > 0 {
			return found(CauseReconcileStalled, "the controller is stuck on a size that the Job API does not take, and does nothing else for this JobSet: %s", reason).
				because(diagnosis.SourceSpec, "%s asks for %s, and Job %s has %d", rjob.Name, text.Count(rjob.PodCount(), "pod"), jobs[0].Name, model.JobPods(jobs[0])).
				try(js.Command("scale", "-r", rjob.Name, "--pods", fmt.Sprint(model.JobPods(jobs[0])))).permanent().as(diagnosis.Failing)
		}
	}
	owed, quiet := e.owed(), e.lastActivity()
	if owed == "" || e.now.Sub(quiet) < controllerPatience {
		return nothing()
	}
	return found(CauseReconcileStalled, "the JobSet controller is down or stuck: %s", owed).
		because(diagnosis.SourceStatus, "neither the JobSet nor its Jobs have changed since %s", clock(quiet)).
		try(model.ControllerCommand, controllerLogCommand).as(diagnosis.Failing)
}

// owed describes something that the controller should have done, or is empty.
func (e *evidence) owed() string {
	if slices.ContainsFunc(slices.Concat(e.Jobs, e.Strays), func(job *batchv1.Job) bool { return job.DeletionTimestamp != nil }) {
		return ""
	}
	if missing := e.missingJobs(); len(missing) > 0 {
		return "it has not created " + text.Few(missing)
	}
	for _, job := range e.Jobs {
		rjob, _ := e.JobSet.ReplicatedJob(job.Labels[model.LabelReplicatedJob])
		switch {
		case e.Outdated(job):
			return "it has not restarted Job " + job.Name
		case model.JobCondition(job, batchv1.JobFailed) != nil:
			return "it has not acted on the failure of Job " + job.Name
		case rjob == nil || model.JobFinished(job):
		case e.JobSet.Spec.Suspend && !model.JobSuspended(job):
			return "it has not suspended Job " + job.Name
		case !e.JobSet.Spec.Suspend && model.JobSuspended(job) && e.BlockedBy(rjob) == nil:
			return "it has not resumed Job " + job.Name
		case model.AwaitsResize(rjob, job):
			return fmt.Sprintf("it has not resized Job %s from %s to %d", job.Name, text.Count(model.JobPods(job), "pod"), rjob.PodCount())
		}
	}
	if len(e.Jobs) > 0 && !slices.ContainsFunc(e.Jobs, func(job *batchv1.Job) bool { return !model.JobSucceeded(job) }) {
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
	note(&e.JobSet.ObjectMeta)
	for _, job := range e.Jobs {
		note(&job.ObjectMeta)
	}
	return latest
}
