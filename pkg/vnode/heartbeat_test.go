package vnode

import (
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

func TestStatus(t *testing.T) {
	for name, tc := range map[string]struct {
		edits vnodetest.Edits
		want  Status
	}{
		"a fresh lease outweighs an old report":       {nil, StatusReady},
		"a fresh report outweighs an old lease":       {vnodetest.Edits{vnodetest.Renewed(time.Hour), vnodetest.Reported(corev1.ConditionTrue, time.Second)}, StatusReady},
		"the lease ran out while Ready is still True": {vnodetest.Edits{vnodetest.Renewed(41 * time.Second)}, StatusStale},
		"alive with its backend down":                 {vnodetest.Edits{vnodetest.Reported(corev1.ConditionFalse, time.Minute)}, StatusNotReady},
		"renewing again after being given up":         {vnodetest.Edits{vnodetest.Reported(corev1.ConditionUnknown, time.Hour)}, StatusNotReady},
		"no lease, between two reports":               {vnodetest.Edits{vnodetest.NoLease, vnodetest.Reported(corev1.ConditionTrue, 4*time.Minute)}, StatusReady},
		"no lease, and no report for long":            {vnodetest.Edits{vnodetest.NoLease, vnodetest.Reported(corev1.ConditionTrue, time.Hour)}, StatusStale},
		"no lease, and given up":                      {vnodetest.Edits{vnodetest.NoLease, vnodetest.Reported(corev1.ConditionUnknown, time.Minute)}, StatusStale},
		"leases cannot be read":                       {vnodetest.Edits{vnodetest.NoLease, func(n *observed.Node) { n.LeaseUnknown = true }}, StatusReady},
		"a clock that runs ahead":                     {vnodetest.Edits{vnodetest.Renewed(-time.Hour)}, StatusReady},
		"just registered": {vnodetest.Edits{vnodetest.NoLease, func(n *observed.Node) {
			n.Status.Conditions, n.CreationTimestamp.Time = nil, vnodetest.Now
		}}, StatusNotReady},
	} {
		if got := statusOf(vnodetest.Node(t, tc.edits...), vnodetest.Now); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestLeasesThatCannotBeFollowedMakeNoNodeStale(t *testing.T) {
	nodes := []observed.Node{vnodetest.Node(t, vnodetest.Renewed(time.Hour))}
	last := nodes[0].Lease
	last.Name = nodes[0].Name
	observed.AttachLeases(nodes, []*coordinationv1.Lease{last}, errors.New("watch forbidden"))
	if got := statusOf(nodes[0], vnodetest.Now); got != StatusReady {
		t.Errorf("got %s", got)
	}
}
