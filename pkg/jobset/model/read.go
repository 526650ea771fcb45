package model

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var (
	JobSets = client.Kind[JobSet]{
		Resource: Resource,
		Install:  "install JobSet, see https://jobset.sigs.k8s.io/docs/installation/",
	}
	RawJobSets = client.As[unstructured.Unstructured](JobSets)
)

// Target names one JobSet.
type Target struct {
	Namespace, Name string
}

// Target names the JobSet.
func (js *JobSet) Target() Target { return Target{Namespace: js.Namespace, Name: js.Name} }

// Get reads a JobSet, with Raw set.
func Get(ctx context.Context, c *client.Client, target Target) (*JobSet, error) {
	raw, err := client.Get(ctx, c, RawJobSets, target.Namespace, target.Name)
	if err != nil {
		return nil, err
	}
	return Decode(raw)
}

// Named selects at least the JobSets of these names.
func Named(namespace string, names ...string) client.Query {
	query := client.Query{Namespace: namespace}
	if len(names) == 1 {
		query.Name = names[0]
	}
	return query
}

// Children selects the Jobs or pods that carry the name of one of these JobSets.
func Children(namespace string, names ...string) client.Query {
	const mostInOneSelector = 20
	query := client.Query{Namespace: namespace, LabelSelector: LabelName}
	if len(names) == 1 {
		query.LabelSelector += "=" + names[0]
	} else if len(names) > 0 && len(names) <= mostInOneSelector {
		query.LabelSelector += " in (" + strings.Join(names, ",") + ")"
	}
	return query
}

// ByJobSet groups Jobs or pods by the JobSet whose name they carry.
func ByJobSet[T metav1.Object](children []T) map[Target][]T {
	groups := map[Target][]T{}
	for _, child := range children {
		key := Target{Namespace: child.GetNamespace(), Name: child.GetLabels()[LabelName]}
		groups[key] = append(groups[key], child)
	}
	return groups
}

// WithJobs reads the Jobs of js.
func WithJobs(ctx context.Context, c *client.Client, js *JobSet) (*Snapshot, error) {
	jobs, err := client.List(ctx, c, client.Jobs, Children(js.Namespace, js.Name))
	if err != nil {
		return nil, err
	}
	return NewSnapshot(js, jobs, nil), nil
}

// ReadPods lists the pods anew. If that fails, the snapshot keeps those that it had, as not known.
func (s *Snapshot) ReadPods(ctx context.Context, c *client.Client) error {
	pods, err := client.List(ctx, c, client.Pods, Children(s.JobSet.Namespace, s.JobSet.Name))
	s.PodsKnown = err == nil
	if s.PodsKnown {
		s.setPods(pods)
	}
	return err
}

// Lookup is a JobSet and the record of its replacement, if there is one.
type Lookup struct {
	JobSet *JobSet
	Record *Record
	// recordErr is why there may be a record although Record is nil.
	recordErr error
}

// Find reads a JobSet. Halfway through a replacement the saved copy stands in for it.
func Find(ctx context.Context, c *client.Client, target Target) (Lookup, error) {
	js, err := Get(ctx, c, target)
	if err != nil && !apierrors.IsNotFound(err) {
		return Lookup{}, err
	}
	rec, recordErr := ReadRecord(ctx, c, target)
	switch {
	case js != nil:
		return Lookup{JobSet: js, Record: rec, recordErr: recordErr}, nil
	case rec != nil:
		return Lookup{JobSet: rec.Old, Record: rec}, nil
	case recordErr != nil && !apierrors.IsForbidden(recordErr):
		return Lookup{}, fmt.Errorf("%w; %w", err, recordErr)
	default:
		return Lookup{}, err
	}
}

// GetUnlessReplacing reads a JobSet that is not in the middle of a replacement.
func GetUnlessReplacing(ctx context.Context, c *client.Client, target Target) (*JobSet, error) {
	seen, err := Find(ctx, c, target)
	switch {
	case seen.Record != nil:
		return nil, seen.Record.Refusal()
	case seen.recordErr != nil && !apierrors.IsForbidden(seen.recordErr):
		return nil, seen.recordErr
	}
	return seen.JobSet, err
}

// Inspect reads what there is to show of one JobSet. Jobs and pods are supporting evidence:
// missing says which could not be read.
func Inspect(ctx context.Context, c *client.Client, target Target) (s *Snapshot, missing diagnosis.Gaps, err error) {
	seen, err := Find(ctx, c, target)
	if err != nil {
		return nil, nil, err
	}
	if s, err = WithJobs(ctx, c, seen.JobSet); err != nil {
		s = &Snapshot{JobSet: seen.JobSet, JobsUnknown: true}
	}
	if err := missing.Tolerate("jobs", err); err != nil {
		return nil, nil, err
	}
	if err := missing.Tolerate("pods", s.ReadPods(ctx, c)); err != nil {
		return nil, nil, err
	}
	if seen.recordErr != nil {
		missing.Note(RecordsNoun, seen.recordErr)
	}
	s.SetUnfinished(seen.Record)
	return s, missing, nil
}
