package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// PatchTestFailed recognises the bare 422 that a failed "test" operation gets.
func PatchTestFailed(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return (details == nil || len(details.Causes) == 0) && !strings.Contains(err.Error(), "denied")
}

// Immutable recognises the webhook's refusal of an edit to spec.replicatedJobs. The status code
// does not help: older versions answer 403, as for a missing permission.
func Immutable(err error) bool { return err != nil && immutable.MatchString(err.Error()) }

var immutable = regexp.MustCompile(`(?s)spec\.replicatedJobs.*field is immutable`)

// DeniedByRBAC tells a missing permission from the 403 of a quota or a webhook.
func DeniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot ") && strings.Contains(err.Error(), " resource \"")
}

// ChangedMeanwhile refuses a change whose plan is out of date.
func ChangedMeanwhile(js *JobSet) error {
	return Refuse(js.Name, "someone else changed it after this command read it", "look at it and run the command again")
}

// ControllerCommand lists the pods of the JobSet controller.
var ControllerCommand = diagnosis.Kubectl("jobset-system", "get", "pods")

// RefusedError says why a change was not made. The cluster is as it was.
type RefusedError struct {
	JobSet string
	// Reasons each end with a way out.
	Reasons []string
	// Forceable is set when Force would override every reason.
	Forceable bool
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("refusing to change JobSet %q: %s", e.JobSet, strings.Join(e.Reasons, ". Also, "))
}

// Refuse makes a RefusedError that Force does not override.
func Refuse(jobSet, reason, wayOut string) error {
	return &RefusedError{JobSet: jobSet, Reasons: []string{reason + "; " + wayOut}}
}

// Rejected reports whether the server has answered no, as opposed to not answering.
func Rejected(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err)
}

// UnfinishedError says that an operation stopped after it had changed something.
type UnfinishedError struct {
	// State says how things stand, and Command picks the operation up from any machine.
	State   string
	Command diagnosis.Command
	Err     error
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("%s; %s; carry on with `%s`", e.Err, e.State, e.Command)
}

func (e *UnfinishedError) Unwrap() error { return e.Err }
