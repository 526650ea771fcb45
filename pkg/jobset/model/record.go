package model

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The stored format of a record.
const (
	// RecordVersion 2 keeps only an outline in the open. Version 1 kept the whole record there.
	RecordVersion = 2
	RecordKey     = "record.json"
	// LabelRecord marks the ConfigMap that holds a record; its value is the JobSet's name.
	LabelRecord = "kubectl-trio.io/jobset-replacement"
	// RecordsNoun names the records where they cannot be read.
	RecordsNoun = "configmaps, which hold unfinished changes"
)

// RecordName is the name of the ConfigMap that holds the record of a JobSet.
func RecordName(jobSet string) string { return "jobset-replacement-" + jobSet }

// Record holds all that is needed to finish a replacement. It says nothing of how far the
// replacement has got: each step reads that from the cluster, so the two cannot disagree.
//
// Whoever writes ConfigMaps can write what [ParseRecord] returns. That is good enough to show;
// package replace opens the record that may be acted on.
type Record struct {
	Version   int       `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	Method    Method    `json:"method"`
	// ReplicatedJob, From and To are empty when a finished JobSet is run again.
	ReplicatedJob string `json:"replicatedJob,omitempty"`
	From          Size   `json:"from,omitzero"`
	To            Size   `json:"to,omitzero"`
	// ResetRestarts starts the restart counts from zero instead of carrying them over.
	ResetRestarts bool `json:"resetRestarts,omitempty"`
	// Queued is set if Kueue is expected to decide when the new JobSet runs.
	Queued bool `json:"queued,omitempty"`
	// Queue is the LocalQueue in which it is then to wait, if it names one.
	Queue string `json:"queue,omitempty"`
	// Requeues is set if the old JobSet was admitted, and was stopped for the change.
	Requeues bool `json:"requeues,omitempty"`
	// HasWorkloads is set if Kueue managed the old JobSet.
	HasWorkloads bool `json:"hasWorkloads,omitempty"`
	// KeyInSecret is set if no Job could keep the key that opens the record.
	KeyInSecret bool                       `json:"keyInSecret,omitempty"`
	JobSet      *unstructured.Unstructured `json:"jobSet"`
	// Jobs maps the UID of each Job to its name.
	Jobs       map[types.UID]string `json:"jobs,omitempty"`
	Dependents []Dependent          `json:"dependents,omitempty"`

	// Old is JobSet, decoded.
	Old *JobSet `json:"-"`
	// RenewedAt is when a process last said that it was at work. It is zero if none holds the record.
	RenewedAt time.Time `json:"-"`
}

// Dependent is something other than one of its Jobs that the JobSet owns.
type Dependent struct {
	// APIVersion is empty for the core group.
	APIVersion string    `json:"apiVersion,omitempty"`
	Resource   string    `json:"resource"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Controller bool      `json:"controller,omitempty"`
}

// Capture takes the JobSet and its Jobs as they are now.
func (r *Record) Capture(s *Snapshot) {
	r.Old = s.JobSet
	r.JobSet = s.JobSet.Raw.DeepCopy()
	r.JobSet.SetManagedFields(nil)
	r.Jobs = make(map[types.UID]string, len(s.Jobs))
	for _, job := range s.Jobs {
		r.Jobs[job.UID] = job.Name
	}
}

// Left reports whether the Job was the old JobSet's and has no new owner. The label catches a
// Job that was created after the record was written.
func (r *Record) Left(job *batchv1.Job) bool {
	if owner := ControllerUID(job); owner != "" {
		return owner == r.Old.UID
	}
	_, listed := r.Jobs[job.UID]
	return listed || job.Labels[LabelUID] == string(r.Old.UID)
}

// Command is the one that finishes the replacement.
func (r *Record) Command() diagnosis.Command {
	if r.ReplicatedJob == "" {
		return r.Old.Command("restart")
	}
	flags := []string{"-r", r.ReplicatedJob, "--replicas", strconv.Itoa(int(r.To.Replicas))}
	if r.From.Pods != r.To.Pods {
		flags = []string{"-r", r.ReplicatedJob, "--pods", strconv.Itoa(int(r.To.Pods))}
	}
	if r.Method == MethodRecreate {
		flags = append(flags, "--strategy", string(Recreate))
	}
	return r.Old.Command("scale", flags...)
}

// Describe names the change in a phrase.
func (r *Record) Describe() string {
	if r.ReplicatedJob == "" {
		return "a restart"
	}
	return fmt.Sprintf("a scale of %s from %s to %s", r.ReplicatedJob, r.From, r.To)
}

// Refusal is the answer to another change while this one is unfinished.
func (r *Record) Refusal() error {
	return Refuse(r.Old.Name, r.Describe()+" is unfinished",
		fmt.Sprintf("finish it with `%s`, or give it up with `%s`", r.Command(), r.Old.Command("delete")))
}

// ReadRecord returns nil if no replacement of the JobSet is under way.
func ReadRecord(ctx context.Context, c *client.Client, target Target) (*Record, error) {
	saved, err := client.Get(ctx, c, client.ConfigMaps, target.Namespace, RecordName(target.Name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseRecord(saved)
}

// ParseRecord reads the open part of a record.
func ParseRecord(saved *corev1.ConfigMap) (*Record, error) {
	damaged := func(cause error) error {
		return fmt.Errorf("ConfigMap %s should hold an unfinished JobSet replacement, but cannot be read (%w); "+
			"repair it, or delete it if it is of no use", saved.Name, cause)
	}
	data := []byte(saved.Data[RecordKey])
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, damaged(err)
	}
	if header.Version > RecordVersion {
		return nil, fmt.Errorf("ConfigMap %s holds an unfinished JobSet replacement in format version %d, "+
			"and this kubectl-jobset reads up to version %d; upgrade it to finish the change",
			saved.Name, header.Version, RecordVersion)
	}
	rec, err := DecodeRecord(data, saved.ObjectMeta)
	if err != nil {
		return nil, damaged(err)
	}
	if saved.Annotations[AnnotationHolder] != "" {
		rec.RenewedAt, _ = time.Parse(time.RFC3339Nano, saved.Annotations[AnnotationRenewed])
	}
	return rec, nil
}

// DecodeRecord reads the JSON of a record that was kept in saved.
func DecodeRecord(data []byte, saved metav1.ObjectMeta) (*Record, error) {
	rec := &Record{}
	if err := json.Unmarshal(data, rec); err != nil {
		return nil, err
	}
	return rec, rec.validate(saved)
}

// validate makes sure that a record can only bring back the JobSet that it is named after.
func (r *Record) validate(saved metav1.ObjectMeta) (err error) {
	if r.Version < 1 || r.JobSet == nil || r.JobSet.GetUID() == "" {
		return fmt.Errorf("%s has no version or no JobSet", RecordKey)
	}
	named := RecordName(r.JobSet.GetName()) == saved.Name && r.JobSet.GetNamespace() == saved.Namespace
	if r.JobSet.GroupVersionKind() != Kind || !named {
		return fmt.Errorf("it is about %s %s", r.JobSet.GetKind(), client.RefOf(r.JobSet))
	}
	if r.Method != MethodReplace && r.Method != MethodRecreate {
		return fmt.Errorf("unknown method %q", r.Method)
	}
	if r.Old, err = Decode(r.JobSet); err != nil {
		return err
	}
	if r.ReplicatedJob != "" && r.Old.ReplicatedJob(r.ReplicatedJob) == nil {
		return fmt.Errorf("its JobSet has no replicated job %q", r.ReplicatedJob)
	}
	return nil
}

// The lease on a record.
const (
	AnnotationHolder  = "kubectl-trio.io/holder"
	AnnotationRenewed = "kubectl-trio.io/renewed-at"

	// LeaseDuration is how long a record must stay untouched before another process takes it.
	// Each side measures it on its own clock, so the clocks need not agree.
	LeaseDuration = 15 * time.Second
	RenewInterval = 3 * time.Second
)
