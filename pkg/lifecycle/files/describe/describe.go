// Package describe rebuilds pods and their events from the output of "kubectl describe pod".
//
// That output leaves out much that a diagnosis uses, such as the restart policy, the container of an
// event and the time of day. They are inferred where the rest of the text settles them.
package describe

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Matching events to containers takes time for each pair of them.
const maxContainers, maxEvents = 100, 5000

// Output is what one text describes.
type Output struct {
	pods []*described
	// Others names what is described and is not a pod.
	Others []string
}

// described is a pod whose events, and whose deletion, have ages and no times yet.
type described struct {
	*corev1.Pod
	events []event
	// deleting is set for a pod that is terminating. Overdue is nil while its grace period lasts.
	deleting bool
	overdue  *time.Duration
}

// Parse reads the descriptions in a text, and passes over the fields that it does not know.
func Parse(text string) (*Output, error) {
	var out Output
	lines := strings.Split(strings.NewReplacer("\r", "", "\u00a0", " ").Replace(text), "\n")
	start := -1
	for i := 0; i <= len(lines); i++ {
		if i < len(lines) && !startsDescription(lines[i:]) {
			continue
		}
		if start >= 0 {
			if err := out.add(lines[start:i]); err != nil {
				return nil, err
			}
		}
		start = i
	}
	return &out, nil
}

var secondField = regexp.MustCompile(`^\s*(Namespace|Roles):\s`)

func startsDescription(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(strings.TrimSpace(lines[0]), "Name:") && secondField.MatchString(secondLine(lines))
}

// secondLine passes over the blank line that a paste leaves where it takes CR LF for two line ends.
func secondLine(lines []string) string {
	if len(lines) > 2 && strings.TrimSpace(lines[1]) == "" {
		return lines[2]
	}
	return lines[1]
}

func (o *Output) add(lines []string) error {
	top, eventLines := parseFields(lines)
	if top.child("Containers") == nil {
		o.Others = append(o.Others, top.text("Name"))
		return nil
	}
	pod, err := parsePod(top)
	if err != nil {
		return err
	}
	pod.events = parseEvents(eventLines)
	if len(pod.events) > maxEvents || len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > maxContainers {
		return fmt.Errorf("the description of pod %q is past the limit of %d containers or %d events",
			pod.Name, maxContainers, maxEvents)
	}
	pod.infer()
	o.pods = append(o.pods, pod)
	return nil
}

// Earliest is the earliest time at which the text can have been printed, or zero if it holds no time.
func (o *Output) Earliest() (earliest time.Time) {
	for _, pod := range o.pods {
		earliest = podfacts.Latest(earliest, pod.earliest())
	}
	return earliest
}

// HasPods reports whether any pod is described.
func (o *Output) HasPods() bool { return len(o.pods) > 0 }

// Pod is a described pod with its events. It has no UID.
type Pod struct {
	Pod    *corev1.Pod
	Events []*corev1.Event
}

// At returns the pods, with ages counted back from now.
func (o *Output) At(now time.Time) []Pod {
	pods := make([]Pod, len(o.pods))
	for i, pod := range o.pods {
		pods[i].Pod = pod.at(now)
		for row, e := range pod.events {
			pods[i].Events = append(pods[i].Events, e.at(now, pod.Pod, row))
		}
	}
	return pods
}
