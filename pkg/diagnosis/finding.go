package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Finding is one root cause. Build it with [Found] and the methods below, which return changed
// copies. They mask secrets and bound each text, since a log line can hold anything.
type Finding struct {
	// Cause is an id from the catalogue of causes.
	Cause Cause `json:"cause"`
	// Container is set if the cause lies in one container.
	Container string `json:"container,omitempty"`
	// Summary is one sentence with the deciding fact.
	Summary string `json:"summary"`
	// Evidence holds the facts behind the summary.
	Evidence []Evidence `json:"evidence,omitempty"`
	// Root is the end of the chain, if the cause lies in another object.
	Root *Root `json:"root,omitempty"`
	// Changes says how a failing revision differs from the last good one.
	Changes []Change `json:"changes,omitempty"`
	// Next holds commands to try, quoted for a POSIX shell.
	Next []Command `json:"next,omitempty"`
	// Permanent is set when waiting will not mend this: the cause needs a person, the pod has
	// failed for good, or a container has failed again and again.
	Permanent bool `json:"permanent,omitempty"`
	// Verdict starts as that of the cause; a rule that knows better changes it.
	Verdict Verdict `json:"-"`
}

// Evidence is one fact behind a finding. Text comes from the cluster: escape it before showing it.
type Evidence struct {
	// Source says where the fact was read: status, spec, event, log, node and others.
	Source Source `json:"source"`
	// Text is the fact, on one line.
	Text string `json:"text"`
}

// Source says where a piece of evidence was read.
type Source string

// The sources of evidence.
const (
	SourceStatus      Source = "status"
	SourceSpec        Source = "spec"
	SourceEvent       Source = "event"
	SourceLog         Source = "log"
	SourceNode        Source = "node"
	SourcePod         Source = "pod" // another pod
	SourceVolume      Source = "volume"
	SourceReservation Source = "reservation"
	SourceQueue       Source = "queue"
	SourceService     Source = "service"
)

// Root is the object at the end of a chain of causes.
type Root struct {
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
	// Cause is that object's own cause.
	Cause Cause `json:"cause"`
	// Summary is one sentence with its deciding fact.
	Summary string `json:"summary"`
}

// Change is one difference between two pod templates.
type Change struct {
	// Field is the path of what changed.
	Field string `json:"field"`
	// From is the value in the last good revision, never a secret one.
	From string `json:"from"`
	// To is the value in the failing revision, never a secret one.
	To string `json:"to"`
}

// MaxText bounds one summary or piece of evidence, in bytes.
const MaxText = 600

func fit(s string) string { return text.Clip(secrets.Mask(s), MaxText) }

// Found starts a finding with its summary.
func Found(cause Cause, format string, args ...any) Finding {
	return Finding{Cause: cause, Summary: fit(fmt.Sprintf(format, args...)), Permanent: cause.Final(), Verdict: cause.Verdict()}
}

// Because adds evidence, unless there is no text.
func (f Finding) Because(source Source, fact string) Finding {
	if strings.TrimSpace(fact) != "" {
		f.Evidence = append(slices.Clip(f.Evidence), Evidence{source, fit(fact)})
	}
	return f
}

// Becausef adds formatted evidence.
func (f Finding) Becausef(source Source, format string, args ...any) Finding {
	return f.Because(source, fmt.Sprintf(format, args...))
}

// Citing adds evidence that was worded elsewhere.
func (f Finding) Citing(evidence ...Evidence) Finding {
	for _, e := range evidence {
		f = f.Because(e.Source, e.Text)
	}
	return f
}

// Try adds suggested commands.
func (f Finding) Try(commands ...Command) Finding {
	f.Next = append(slices.Clip(f.Next), commands...)
	return f
}

// Without drops the suggested commands that match.
func (f Finding) Without(match func(Command) bool) Finding {
	f.Next = slices.DeleteFunc(slices.Clone(f.Next), match)
	return f
}

// In names the container.
func (f Finding) In(container string) Finding {
	f.Container = container
	return f
}

// As overrides the verdict of the cause.
func (f Finding) As(verdict Verdict) Finding {
	f.Verdict = verdict
	return f
}

// Final marks the finding as one that waiting will not mend.
func (f Finding) Final() Finding {
	f.Permanent = true
	return f
}

// Alone is a list of just this finding.
func (f Finding) Alone() []Finding { return []Finding{f} }

// FirstPermanent returns the first finding that waiting will not mend.
func FirstPermanent(findings []Finding) (Finding, bool) {
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.Permanent })
	if i < 0 {
		return Finding{}, false
	}
	return findings[i], true
}

// Saying ends the summary with what another program said, after a colon.
func (f Finding) Saying(message string) Finding { return f.Adding(": ", message) }

// Adding ends the summary with the joint and a message, unless that is empty. A long message is
// shortened around the fact that it reports, to the room that is left.
func (f Finding) Adding(joint, message string) Finding {
	const leastRoom = 120
	room := max(MaxText-len(f.Summary)-len(joint), leastRoom)
	if gist := errtext.GistWithin(message, room); gist != "" {
		f.Summary = fit(f.Summary + joint + gist)
	}
	return f
}
