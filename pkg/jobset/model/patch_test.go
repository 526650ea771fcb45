package model

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobSet v0.10 refuses an edit with the status code of a missing permission.
func TestOldWebhookIsToldFromMissingPermission(t *testing.T) {
	old := &apierrors.StatusError{ErrStatus: metav1.Status{Code: 403, Reason: metav1.StatusReasonForbidden,
		Message: `admission webhook "vjobset.kb.io" denied the request: spec.replicatedJobs: Invalid value: [{"name":"w"}]: field is immutable`}}
	denied := apierrors.NewForbidden(Resource.GroupResource(), "js",
		errors.New(`User "ada" cannot patch resource "jobsets" in API group "jobset.x-k8s.io" in the namespace "ns"`))
	if !Immutable(old) || DeniedByRBAC(old) {
		t.Error("the webhook's refusal was taken for a missing permission")
	}
	if Immutable(denied) || !DeniedByRBAC(denied) {
		t.Error("a missing permission was taken for the webhook's refusal")
	}
}
