package jobset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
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

const (
	recordVersion = 1
	recordKey     = "record.json"
	// labelRecord marks the ConfigMap that holds a record; its value is the JobSet's name.
	labelRecord = "kubectl-trio.io/jobset-replacement"
	// recordsNoun names the records where they cannot be read.
	recordsNoun = "configmaps, which hold unfinished changes"
)

func recordName(jobSet string) string { return "jobset-replacement-" + jobSet }

// record holds all that is needed to finish a replacement. It says nothing of how far the
// replacement has got: each step reads that from the cluster, so the two cannot disagree.
type record struct {
	Version   int       `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	Method    Method    `json:"method"`
	// ReplicatedJob, From and To are empty when a finished JobSet is run again.
	ReplicatedJob string `json:"replicatedJob,omitempty"`
	From          Size   `json:"from,omitzero"`
	To            Size   `json:"to,omitzero"`
	// ResetRestarts starts the restart counts from zero instead of carrying them over.
	ResetRestarts bool                       `json:"resetRestarts,omitempty"`
	JobSet        *unstructured.Unstructured `json:"jobSet"`
	// Jobs maps the UID of each Job to its name.
	Jobs       map[types.UID]string `json:"jobs"`
	Dependents []dependent          `json:"dependents,omitempty"`

	old *object
	// renewedAt is when a process last said that it was at work. It is zero if none holds the record.
	renewedAt time.Time
}

// dependentResources are the kinds that JobSet's controller creates, and ConfigMaps.
var dependentResources = []string{"services", "configmaps", "persistentvolumeclaims"}

// dependent is something other than a Job that the JobSet owns.
type dependent struct {
	Resource   string    `json:"resource"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Controller bool      `json:"controller,omitempty"`
}

// capture takes the JobSet and its Jobs as they are now.
func (r *record) capture(s *snapshot) {
	r.old = s.js
	r.JobSet = s.js.Raw.DeepCopy()
	r.JobSet.SetManagedFields(nil)
	r.Jobs = make(map[types.UID]string, len(s.jobs))
	for _, job := range s.jobs {
		r.Jobs[job.UID] = job.Name
	}
}

// left reports whether the Job was the old JobSet's and has no new owner. The label catches a
// Job that was created after the record was written.
func (r *record) left(job *batchv1.Job) bool {
	if owner := controllerUID(job); owner != "" {
		return owner == r.old.UID
	}
	_, listed := r.Jobs[job.UID]
	return listed || job.Labels[labelUID] == string(r.old.UID)
}

// command is the one that finishes the replacement.
func (r *record) command() diagnosis.Command {
	if r.ReplicatedJob == "" {
		return r.old.command("restart")
	}
	flags := []string{"-r", r.ReplicatedJob, "--replicas", strconv.Itoa(int(r.To.Replicas))}
	if r.From.Pods != r.To.Pods {
		flags = []string{"-r", r.ReplicatedJob, "--pods", strconv.Itoa(int(r.To.Pods))}
	}
	if r.Method == MethodRecreate {
		flags = append(flags, "--strategy", string(Recreate))
	}
	return r.old.command("scale", flags...)
}

func (r *record) describe() string {
	if r.ReplicatedJob == "" {
		return "a restart"
	}
	return fmt.Sprintf("a scale of %s from %s to %s", r.ReplicatedJob, r.From, r.To)
}

func (r *record) refusal() error {
	return refuse(r.old.Name, r.describe()+" is unfinished",
		fmt.Sprintf("finish it with `%s`, or give it up by deleting ConfigMap %s and the Jobs", r.command(), recordName(r.old.Name)))
}

// readRecord returns nil if no replacement of the JobSet is under way.
func readRecord(ctx context.Context, c *client.Client, target Target) (*record, error) {
	saved, err := client.Get(ctx, c, client.ConfigMaps, target.Namespace, recordName(target.Name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseRecord(saved)
}

func parseRecord(saved *corev1.ConfigMap) (*record, error) {
	damaged := func(cause error) error {
		return fmt.Errorf("ConfigMap %s should hold an unfinished JobSet replacement, but cannot be read (%w); repair it, or delete it if it is of no use", saved.Name, cause)
	}
	data := []byte(saved.Data[recordKey])
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, damaged(err)
	}
	if header.Version > recordVersion {
		return nil, fmt.Errorf("ConfigMap %s holds an unfinished JobSet replacement in format version %d, and this kubectl-jobset reads up to version %d; upgrade it to finish the change",
			saved.Name, header.Version, recordVersion)
	}
	rec := &record{}
	err := json.Unmarshal(data, rec)
	if err == nil {
		err = rec.validate(saved.ObjectMeta)
	}
	if err != nil {
		return nil, damaged(err)
	}
	if saved.Annotations[annotationHolder] != "" {
		rec.renewedAt, _ = time.Parse(time.RFC3339Nano, saved.Annotations[annotationRenewed])
	}
	return rec, nil
}

// validate makes sure that a record can only bring back the JobSet that it is named after.
func (r *record) validate(saved metav1.ObjectMeta) (err error) {
	if r.Version < 1 || r.JobSet == nil || r.JobSet.GetUID() == "" {
		return fmt.Errorf("%s has no version or no JobSet", recordKey)
	}
	if r.JobSet.GroupVersionKind() != jobSetKind || recordName(r.JobSet.GetName()) != saved.Name || r.JobSet.GetNamespace() != saved.Namespace {
		return fmt.Errorf("it is about %s %s", r.JobSet.GetKind(), client.RefOf(r.JobSet))
	}
	if r.Method != MethodReplace && r.Method != MethodRecreate {
		return fmt.Errorf("unknown method %q", r.Method)
	}
	for _, d := range r.Dependents {
		if !slices.Contains(dependentResources, d.Resource) {
			return fmt.Errorf("unknown resource %q", d.Resource)
		}
	}
	if r.old, err = decode(r.JobSet); err != nil {
		return err
	}
	if rjob, _ := r.old.replicatedJob(r.ReplicatedJob); rjob == nil && r.ReplicatedJob != "" {
		return fmt.Errorf("its JobSet has no replicated job %q", r.ReplicatedJob)
	}
	return nil
}
