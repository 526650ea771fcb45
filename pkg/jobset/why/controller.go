package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The causes for which the JobSet controller has not done its part.
var (
	CauseAwaitingController = diagnosis.Declare(diagnosis.Declaration{
		ID: "awaiting-controller", Area: diagnosis.JobSets, Verdict: diagnosis.Waiting,
		Meaning: "The JobSet is less than 15 seconds old, and its controller has not picked it up yet.",
		Fix:     "Wait.",
	})
	CauseReconcileStalled = diagnosis.Declare(diagnosis.Declaration{
		ID: "reconcile-stalled", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
		Meaning: "The Jobs have not followed the spec for 15 seconds, or cannot: a size that the Job API refuses is final.",
		Fix:     "Put the size back, or read the controller's log.",
	})
	CauseJobTemplateInvalid = diagnosis.Declare(diagnosis.Declaration{
		ID: "job-template-invalid", Area: diagnosis.JobSets, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The Job API rejects a template, which JobSet's webhook does not check.",
		Fix:     "Delete the JobSet, and create a corrected one with `kubectl jobset submit`, which checks templates.",
	})
	CauseJobNameTaken = diagnosis.Declare(diagnosis.Declaration{
		ID: "job-name-taken", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
		Meaning: "Another Job has a name that the JobSet needs.",
		Fix:     "Delete that Job, or give the JobSet another name.",
	})
	CauseCreateRejected = diagnosis.Declare(diagnosis.Declaration{
		ID: "create-rejected", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
		Meaning: "Admission refuses one of the JobSet's Jobs, its Service or a claim.",
		Fix:     "Meet the policy that the summary quotes.",
	})
)

// controllerPatience is how long the controller may take to act before that counts as a fault.
const controllerPatience = 15 * time.Second

var controllerLogCommand = diagnosis.Kubectl("jobset-system", "logs", "deployment/jobset-controller-manager")

// missingJobs names the Jobs that the controller should have created by now.
func (f *facts) missingJobs() (names []string) {
	exists := sets.New[string]()
	for _, job := range f.Jobs {
		exists.Insert(job.Name)
	}
	for _, rjob := range f.JobSet.ReplicatedJobs() {
		if f.BlockedBy(rjob) != nil {
			continue
		}
		for index := range min(rjob.JobCount(), model.MaxReplicas) {
			if name := f.JobSet.JobName(rjob.Name, index); !exists.Has(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func creationRefused(f *facts) []diagnosis.Finding {
	js, missing := f.JobSet, f.missingJobs()
	event := f.events.Latest(js.UID, "JobCreationFailed", "HeadlessServiceCreationFailed", "PVCCreationFailed")
	if len(missing) == 0 || event == nil {
		return nil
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
			return nil
		}
		what = "Jobs"
		_, reason, _ := strings.Cut(lines[i], "creation failed with error: ")
		message = cmp.Or(reason, lines[i])
	}

	finding := diagnosis.Found(CauseCreateRejected, "the controller cannot create its %s: %s", what, message)
	switch {
	case diagnosis.RefusalCause(message) == diagnosis.CauseQuotaExceeded:
		finding.Cause = diagnosis.CauseQuotaExceeded
		finding = finding.Try(js.Kubectl("describe", "resourcequota"))
	case strings.Contains(message, "already exists"):
		// A replacement leaves such events behind, and so does a Job that is on its way out.
		stays := func(job *batchv1.Job) bool { return job.DeletionTimestamp == nil }
		if js.Annotations[model.AnnotationReplaces] != "" && js.Reconciled() && !slices.ContainsFunc(f.Strays, stays) {
			return nil
		}
		finding = diagnosis.Found(CauseJobNameTaken, "a Job that is not its own has a name that it needs: %s", message).
			Try(js.Kubectl("get", "jobs"))
	case strings.Contains(message, "is invalid") && what == "Jobs":
		finding = diagnosis.Found(CauseJobTemplateInvalid, "the Job API rejects its template: %s", message).
			Try(js.Kubectl("delete", "jobset", js.Name).Changing())
	}
	return finding.Becausef(diagnosis.SourceEvent, "%s, last at %s", event.Reason, text.Stamp(podfacts.LastSeen(event))).
		Becausef(diagnosis.SourceStatus, "not created: %s", text.Few(missing)).Alone()
}

func controllerAbsent(f *facts) []diagnosis.Finding {
	if f.JobSet.Reconciled() || len(f.Jobs) > 0 {
		return nil
	}
	if f.now.Sub(f.JobSet.CreationTimestamp.Time) < controllerPatience {
		return diagnosis.Found(CauseAwaitingController, "the JobSet controller has not picked it up yet").
			Try(f.JobSet.ReadyCommand()).Alone()
	}
	if f.missing.Has("events") {
		return diagnosis.Found(diagnosis.CauseUnknown,
			"the JobSet has no Jobs and no status: its template is bad or no controller runs, and only its events could tell which").
			Try(model.ControllerCommand).Alone()
	}
	return diagnosis.Found(diagnosis.CauseNoController, "no JobSet controller has acted on it").
		Becausef(diagnosis.SourceStatus, "it was created at %s and has no Jobs, no status and no event about a failure",
			text.Stamp(f.JobSet.CreationTimestamp.Time)).
		Try(model.ControllerCommand, controllerLogCommand).Alone()
}

func reconcileStalled(f *facts) []diagnosis.Finding {
	js := f.JobSet
	for _, rjob := range js.ReplicatedJobs() {
		jobs := slices.DeleteFunc(f.Current(rjob), func(job *batchv1.Job) bool { return !model.AwaitsResize(rjob, job) })
		reason := model.JobAPIObjection(rjob, rjob.PodCount())
		if reason != "" && len(jobs) > 0 {
			return diagnosis.Found(CauseReconcileStalled,
				"the controller is stuck on a size that the Job API does not take, and does nothing else for this JobSet: %s", reason).
				Becausef(diagnosis.SourceSpec, "%s asks for %s, and Job %s has %d", rjob.Name,
					text.Count(rjob.PodCount(), "pod"), jobs[0].Name, model.JobPods(jobs[0])).
				Try(js.Command("scale", "-r", rjob.Name, "--pods", fmt.Sprint(model.JobPods(jobs[0]))).Changing()).Final().
				Alone()
		}
	}
	overdue, quiet := f.overdueStep(), f.lastActivity()
	if overdue == "" || f.now.Sub(quiet) < controllerPatience {
		return nil
	}
	return diagnosis.Found(CauseReconcileStalled, "the JobSet controller is down or stuck: %s", overdue).
		Becausef(diagnosis.SourceStatus, "neither the JobSet nor its Jobs have changed since %s", text.Stamp(quiet)).
		Try(model.ControllerCommand, controllerLogCommand).Alone()
}

// overdueStep describes something that the controller should have done, or is empty.
func (f *facts) overdueStep() string {
	leaving := func(job *batchv1.Job) bool { return job.DeletionTimestamp != nil }
	if slices.ContainsFunc(f.Jobs, leaving) || slices.ContainsFunc(f.Strays, leaving) {
		return ""
	}
	if missing := f.missingJobs(); len(missing) > 0 {
		return "it has not created " + text.Few(missing)
	}
	for _, job := range f.Jobs {
		rjob := f.JobSet.ReplicatedJob(job.Labels[model.LabelReplicatedJob])
		switch {
		case f.Outdated(job):
			return "it has not restarted Job " + job.Name
		case model.JobCondition(job, batchv1.JobFailed) != nil:
			return "it has not acted on the failure of Job " + job.Name
		case rjob == nil || model.JobFinished(job):
		case f.JobSet.Spec.Suspend && !model.JobSuspended(job):
			return "it has not suspended Job " + job.Name
		case !f.JobSet.Spec.Suspend && model.JobSuspended(job) && f.BlockedBy(rjob) == nil:
			return "it has not resumed Job " + job.Name
		case model.AwaitsResize(rjob, job):
			return fmt.Sprintf("it has not resized Job %s from %s to %d", job.Name, text.Count(model.JobPods(job), "pod"),
				rjob.PodCount())
		}
	}
	if len(f.Jobs) > 0 && !slices.ContainsFunc(f.Jobs, func(job *batchv1.Job) bool { return !model.JobSucceeded(job) }) {
		return "every Job has succeeded, and it has not marked the JobSet completed"
	}
	return ""
}

// lastActivity is the time of the latest write to the JobSet or one of its Jobs.
func (f *facts) lastActivity() (latest time.Time) {
	note := func(meta *metav1.ObjectMeta) {
		latest = podfacts.Latest(latest, meta.CreationTimestamp.Time)
		for _, entry := range meta.ManagedFields {
			latest = podfacts.Latest(latest, ptr.Deref(entry.Time, metav1.Time{}).Time)
		}
	}
	note(&f.JobSet.ObjectMeta)
	for _, job := range f.Jobs {
		note(&job.ObjectMeta)
	}
	return latest
}
