package khjob

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// strictness says whether an inventory may lack khchecks and pods.
type strictness bool

const (
	partial  strictness = false
	complete strictness = true
)

// collect lists one generation's objects: all in the namespace, or those of one name.
//
// Runs are listed first. The controller writes a state before it completes its job, so what is
// listed afterwards is never older than the job that it is judged with.
func (k *Cluster) collect(ctx context.Context, api API, namespace, name string, need strictness) (inventory, error) {
	in, query := inventory{api: api}, client.Query{Namespace: namespace, Name: name}
	var err, checksErr, podsErr error
	if api == V2 {
		in.jobs, err = client.List(ctx, k.client, jobs, query)
	} else {
		in.healthChecks, err = client.List(ctx, k.client, healthChecks, query)
	}
	if err != nil || need == partial && len(in.jobs)+len(in.healthChecks) == 0 {
		return in, err
	}

	var group errgroup.Group
	if api == V2 {
		group.Go(func() (err error) {
			in.states, err = client.List(ctx, k.client, states, query)
			return err
		})
		group.Go(func() error {
			if in.checks, checksErr = client.List(ctx, k.client, checks, query); client.IsNotInstalled(checksErr) {
				checksErr = nil
			}
			return nil
		})
	}
	in.pods, podsErr = client.List(ctx, k.client, client.Pods, api.podQuery(namespace, name))
	if err := group.Wait(); err != nil {
		return in, err
	}
	if checksErr != nil && need == complete {
		return in, fmt.Errorf("cannot tell which khstates and pods belong to a khcheck, so nothing is deleted: %w", checksErr)
	}
	in.checksUnread = checksErr != nil
	if err := in.tolerate("khchecks", checksErr, need); err != nil {
		return in, err
	}
	err = in.tolerate("pods", podsErr, need)
	return in, err
}

func (in *inventory) tolerate(what string, err error, need strictness) error {
	if need == partial && apierrors.IsForbidden(err) {
		in.noteMissing(what, err)
		return nil
	}
	return err
}

// reread fetches a run afresh. If its object is gone, the last known form stays.
func (k *Cluster) reread(ctx context.Context, old record, need strictness) (record, error) {
	object := old.object()
	in, err := k.collect(ctx, old.api(), object.Namespace, object.Name, need)
	if err != nil {
		return old, err
	}
	for _, fresh := range in.records() {
		if fresh.object().UID == object.UID {
			fresh.first = old.first
			return fresh, nil
		}
	}
	old.gone = true
	return old, nil
}

func (in *inventory) noteMissing(what string, err error) {
	if err != nil && !client.IsNotInstalled(err) {
		in.missing.Note(what, err)
	}
}
