package why

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Events are those of one JobSet and its Jobs, oldest first.
type Events []*corev1.Event

// ReadEvents includes the events of the JobSet that this one replaced, which hold its failures.
func ReadEvents(ctx context.Context, c *client.Client, s *model.Snapshot) (Events, error) {
	js := s.JobSet
	found, err := client.List(ctx, c, client.Events, client.Query{Namespace: js.Namespace,
		FieldSelector: fields.SelectorFromSet(fields.Set{"involvedObject.kind": "JobSet", "involvedObject.name": js.Name}).String()})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(e *corev1.Event) bool {
		inherited := string(e.InvolvedObject.UID) == js.Annotations[model.AnnotationReplaces] && isRestart(e) && js.Status.Restarts > 0
		return e.InvolvedObject.UID != js.UID && !inherited
	})

	own := map[types.UID]bool{}
	for _, job := range s.Jobs {
		own[job.UID] = true
	}
	err = client.Each(ctx, c, client.Events, client.Query{Namespace: js.Namespace, FieldSelector: "involvedObject.kind=Job,type=Warning"}, func(e *corev1.Event) error {
		if own[e.InvolvedObject.UID] {
			found = append(found, e)
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b *corev1.Event) int { return podfacts.FirstSeen(a).Compare(podfacts.FirstSeen(b)) })
	return found, err
}

// latest returns the most recent event of an object with one of the reasons, or nil.
func (all Events) latest(about types.UID, reasons ...string) (latest *corev1.Event) {
	for _, e := range all {
		if e.InvolvedObject.UID == about && slices.Contains(reasons, e.Reason) && (latest == nil || !podfacts.LastSeen(e).Before(podfacts.LastSeen(latest))) {
			latest = e
		}
	}
	return latest
}

func isRestart(e *corev1.Event) bool {
	return strings.HasPrefix(e.Reason, "Restart") && strings.HasSuffix(e.Reason, "FailurePolicyAction")
}

// restarts are the events with which the failure policy answered a failed Job.
func (all Events) restarts() Events {
	return slices.DeleteFunc(slices.Clone(all), func(e *corev1.Event) bool { return !isRestart(e) })
}

var firstFailedJob = regexp.MustCompile(`\(first failed job: ([^)]+)\)`)

// blamedJob reads the name of the failed Job from a message of the controller.
func blamedJob(message string) string {
	if match := firstFailedJob.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

func quote(e *corev1.Event) string { return fmt.Sprintf("%s: %s", e.Reason, e.Message) }

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
