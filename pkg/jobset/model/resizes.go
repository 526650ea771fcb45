package model

import (
	"encoding/json"
	"time"
)

// AnnotationResizes holds a JobSet's [Resizes] as JSON, since nothing else records them.
const AnnotationResizes = "kubectl-trio.io/resizes"

// Resizes are the latest changes of size in one run.
type Resizes struct {
	// Since is when the run began. A JobSet that replaced another is younger than that.
	Since   time.Time `json:"since"`
	Changes []Resize  `json:"changes"`
}

// Resize is one change of size.
type Resize struct {
	// Time is when it was asked for.
	Time time.Time `json:"time"`
	// ReplicatedJob is the name of what was resized.
	ReplicatedJob string `json:"replicatedJob"`
	// From is the size before.
	From Size `json:"from"`
	// To is the size after.
	To Size `json:"to"`
}

// Resizes reads the annotation. One that cannot be read counts as none.
func (js *JobSet) Resizes() Resizes {
	var noted Resizes
	err := json.Unmarshal([]byte(js.Annotations[AnnotationResizes]), &noted)
	// A copy of a JobSet brings the annotation of another run.
	copied := js.Annotations[AnnotationReplaces] == "" && !noted.Since.Equal(js.CreationTimestamp.Time)
	if err != nil || noted.Since.IsZero() || copied {
		return Resizes{Since: js.CreationTimestamp.UTC()}
	}
	return noted
}

// NoteResize returns the value of the annotation with one more change.
func (js *JobSet) NoteResize(change Resize) string {
	const kept = 50
	noted := js.Resizes()
	change.Time = change.Time.UTC().Truncate(time.Second)
	noted.Changes = append(noted.Changes[max(len(noted.Changes)-kept+1, 0):], change)
	return string(Encode(noted))
}
