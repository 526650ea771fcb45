package jobset

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var (
	jobSets = client.Kind[object]{
		Resource: jobSetResource,
		Install:  "install JobSet, see https://jobset.sigs.k8s.io/docs/installation/",
	}
	rawJobSets = client.As[unstructured.Unstructured](jobSets)
)

// Target names one JobSet.
type Target struct {
	Namespace, Name string
}

func (js *object) target() Target { return Target{Namespace: js.Namespace, Name: js.Name} }

func get(ctx context.Context, c *client.Client, target Target) (*object, error) {
	raw, err := client.Get(ctx, c, rawJobSets, target.Namespace, target.Name)
	if err != nil {
		return nil, err
	}
	return decode(raw)
}

// children selects the Jobs or pods that carry the name of one of these JobSets.
func children(namespace string, names ...string) client.Query {
	const mostInOneSelector = 20
	query := client.Query{Namespace: namespace, LabelSelector: labelName}
	if len(names) == 1 {
		query.LabelSelector += "=" + names[0]
	} else if len(names) > 0 && len(names) <= mostInOneSelector {
		query.LabelSelector += " in (" + strings.Join(names, ",") + ")"
	}
	return query
}

// withJobs reads the Jobs of js.
func withJobs(ctx context.Context, c *client.Client, js *object) (*snapshot, error) {
	jobs, err := client.List(ctx, c, client.Jobs, children(js.Namespace, js.Name))
	if err != nil {
		return nil, err
	}
	return newSnapshot(js, jobs, nil), nil
}

// sighting is a JobSet and the record of its replacement, if there is one.
type sighting struct {
	js  *object
	rec *record
	// recordErr is why there may be a record although rec is nil.
	recordErr error
}

// find reads a JobSet. Halfway through a replacement the saved copy stands in for it.
func find(ctx context.Context, c *client.Client, target Target) (sighting, error) {
	js, err := get(ctx, c, target)
	if err != nil && !apierrors.IsNotFound(err) {
		return sighting{}, err
	}
	rec, recordErr := readRecord(ctx, c, target)
	switch {
	case js != nil:
		return sighting{js: js, rec: rec, recordErr: recordErr}, nil
	case rec != nil:
		return sighting{js: rec.old, rec: rec}, nil
	case recordErr != nil && !apierrors.IsForbidden(recordErr):
		return sighting{}, fmt.Errorf("%w; %w", err, recordErr)
	default:
		return sighting{}, err
	}
}

// getSettled reads a JobSet that is not in the middle of a replacement.
func getSettled(ctx context.Context, c *client.Client, target Target) (*object, error) {
	seen, err := find(ctx, c, target)
	switch {
	case seen.rec != nil:
		return nil, seen.rec.refusal()
	case seen.recordErr != nil && !apierrors.IsForbidden(seen.recordErr):
		return nil, seen.recordErr
	}
	return seen.js, err
}

// inspect reads what there is to show of one JobSet. Jobs and pods are supporting evidence:
// missing says which could not be read.
func inspect(ctx context.Context, c *client.Client, target Target) (s *snapshot, missing diagnosis.Gaps, err error) {
	seen, err := find(ctx, c, target)
	if err != nil {
		return nil, nil, err
	}
	query := children(target.Namespace, target.Name)
	jobs, jobsErr := client.List(ctx, c, client.Jobs, query)
	if err = missing.Tolerate("jobs", jobsErr); err != nil {
		return nil, nil, err
	}
	pods, podsErr := client.List(ctx, c, client.Pods, query)
	if err = missing.Tolerate("pods", podsErr); err != nil {
		return nil, nil, err
	}
	if seen.recordErr != nil {
		missing.Note(recordsNoun, seen.recordErr)
	}
	s = newSnapshot(seen.js, jobs, pods)
	s.jobsUnknown, s.podsKnown = jobsErr != nil, podsErr == nil
	s.setUnfinished(seen.rec)
	return s, missing, nil
}
