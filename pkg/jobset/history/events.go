package history

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Events are those of one JobSet and of what it made, oldest first.
type Events []*corev1.Event

// ReadEvents reads the events of a JobSet and the warnings about its present Jobs. It includes the
// restarts of the JobSet that this one replaced.
func ReadEvents(ctx context.Context, c *client.Client, s *model.Snapshot) (Events, error) {
	js := s.JobSet
	about := fields.Set{"involvedObject.kind": model.Kind.Kind, "involvedObject.name": js.Name}.AsSelector()
	found, err := client.List(ctx, c, client.Events, client.Query{Namespace: js.Namespace, FieldSelector: about.String()})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(e *corev1.Event) bool {
		inherited := string(e.InvolvedObject.UID) == js.Annotations[model.AnnotationReplaces] && isRestart(e) &&
			js.Status.Restarts > 0
		return e.InvolvedObject.UID != js.UID && !inherited
	})

	own := sets.New[types.UID]()
	for _, job := range s.Jobs {
		own.Insert(job.UID)
	}
	warnings := client.Query{Namespace: js.Namespace, FieldSelector: "involvedObject.kind=Job,type=Warning"}
	err = client.Each(ctx, c, client.Events, warnings, func(e *corev1.Event) error {
		if own.Has(e.InvolvedObject.UID) {
			found = append(found, e)
		}
		return nil
	})
	return Events(found).Sorted(), err
}

// ReadAllEvents reads the events of a run: those of the JobSet, and of all its Jobs and pods,
// present or gone. The API cannot select them, so it goes through those of the namespace.
func ReadAllEvents(ctx context.Context, c *client.Client, js *model.JobSet) (Events, error) {
	var found Events
	belongs := Belongs(js, js.Resizes().Since)
	err := client.Each(ctx, c, client.Events, client.Query{Namespace: js.Namespace}, func(e *corev1.Event) error {
		if belongs(e) {
			e.ManagedFields = nil
			found = append(found, e)
		}
		return nil
	})
	return found.Sorted(), err
}

// Belongs returns the test of whether an event is about the run that began at since. Names are reused, so the time
// decides too.
func Belongs(js *model.JobSet, since time.Time) func(*corev1.Event) bool {
	names := namesOf(js)
	return func(e *corev1.Event) bool {
		about := e.InvolvedObject
		if about.Namespace != js.Namespace || about.UID != js.UID && podfacts.FirstSeen(e).Before(since) {
			return false
		}
		switch about.Kind {
		case model.Kind.Kind:
			return about.UID == js.UID || about.Name == js.Name && podfacts.FirstSeen(e).Before(js.CreationTimestamp.Time)
		case "Job":
			return names.job.MatchString(about.Name)
		}
		return about.Kind == "Pod" && names.pod.MatchString(about.Name)
	}
}

// names match what a JobSet's Jobs and pods are called. The groups are the Job and its replicated job.
type names struct{ job, pod *regexp.Regexp }

func namesOf(js *model.JobSet) names {
	var rjobs []string
	for _, rjob := range js.Spec.ReplicatedJobs {
		rjobs = append(rjobs, regexp.QuoteMeta(strings.ToValidUTF8(rjob.Name, "")))
	}
	job := `^(` + regexp.QuoteMeta(strings.ToValidUTF8(js.Name, "")) + `-(` + strings.Join(rjobs, "|") + `)-\d+)`
	return names{job: regexp.MustCompile(job + `$`), pod: regexp.MustCompile(job + `-(?:\d+-)?[a-z0-9]{5}$`)}
}

// Sorted returns a copy with the oldest first.
func (all Events) Sorted() Events {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b *corev1.Event) int { return podfacts.FirstSeen(a).Compare(podfacts.FirstSeen(b)) })
	return all
}

// Latest returns the most recent event of an object with one of the reasons, or nil.
func (all Events) Latest(about types.UID, reasons ...string) (latest *corev1.Event) {
	for _, e := range all {
		if e.InvolvedObject.UID != about || !slices.Contains(reasons, e.Reason) {
			continue
		}
		if latest == nil || !podfacts.LastSeen(e).Before(podfacts.LastSeen(latest)) {
			latest = e
		}
	}
	return latest
}

// About keeps the events of one object.
func (all Events) About(uid types.UID) Events {
	return slices.DeleteFunc(slices.Clone(all), func(e *corev1.Event) bool { return e.InvolvedObject.UID != uid })
}

// isRestart reports whether the failure policy answered a failed Job with this event.
func isRestart(e *corev1.Event) bool {
	return strings.HasPrefix(e.Reason, "Restart") && strings.HasSuffix(e.Reason, "FailurePolicyAction")
}

// Restarts keeps the events for which isRestart holds.
func (all Events) Restarts() Events {
	return slices.DeleteFunc(slices.Clone(all), func(e *corev1.Event) bool { return !isRestart(e) })
}

var firstFailedJob = regexp.MustCompile(`\(first failed job: ([^)]+)\)`)

// BlamedJob reads the name of the failed Job from a message of the controller.
func BlamedJob(message string) string {
	if match := firstFailedJob.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}
