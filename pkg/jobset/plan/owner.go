package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// gitOpsTools names the GitOps tools that write the JobSet from a source of their own. A field manager
// shows a tool however it tracks its objects.
func gitOpsTools(js *model.JobSet) (tools []string) {
	wrote := func(managers ...string) bool {
		return slices.ContainsFunc(js.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return slices.Contains(managers, entry.Manager)
		})
	}
	tracked := js.Annotations["argocd.argoproj.io/tracking-id"] != "" || js.Labels["argocd.argoproj.io/instance"] != ""
	if tracked || wrote("argocd-controller", "argocd-application-controller") {
		tools = append(tools, "Argo CD")
	}
	const fluxSwitch, fluxApply = "kustomize.toolkit.fluxcd.io/reconcile", "kustomize.toolkit.fluxcd.io/ssa"
	switchedOff := func(marks map[string]string) bool {
		return marks[fluxSwitch] == "disabled" || strings.EqualFold(marks[fluxApply], "Ignore")
	}
	kustomized := js.Labels["kustomize.toolkit.fluxcd.io/name"] != "" || wrote("kustomize-controller")
	released := js.Labels["helm.toolkit.fluxcd.io/name"] != "" || wrote("helm-controller")
	if released || kustomized && !switchedOff(js.Annotations) && !switchedOff(js.Labels) {
		tools = append(tools, "Flux")
	}
	return tools
}

// warnOfGitOps says what each GitOps tool may do about the change.
func warnOfGitOps(p *Plan, js *model.JobSet, reaction string) {
	for _, tool := range gitOpsTools(js) {
		p.Warn("%s manages this JobSet and may %s", tool, reaction)
	}
}

func ownerName(owner *metav1.OwnerReference) string { return owner.Kind + " " + owner.Name }

func ownerKind(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// The owners whose fields are known.
var (
	trainJob   = schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}
	appWrapper = schema.GroupKind{Group: "workload.codeflare.dev", Kind: "AppWrapper"}
)

// scaleOwner is the command that makes the plan's change on the owner.
func scaleOwner(js *model.JobSet, owner *metav1.OwnerReference, p *Plan) diagnosis.Command {
	rjob := js.ReplicatedJob(p.ReplicatedJob)
	if ownerKind(owner) != trainJob || rjob == nil {
		return js.OnOwner(owner, "edit")
	}
	// numNodes counts only the pods of the training step.
	step := rjob.Template.Labels["trainer.kubeflow.org/trainjob-ancestor-step"]
	if step != "" && step != "trainer" {
		return js.OnOwner(owner, "edit")
	}
	patch := fmt.Sprintf(`{"spec":{"trainer":{"numNodes":%d}}}`, p.To.Total())
	// Newer versions of Kubeflow Trainer keep spec.trainer immutable, so the TrainJob has to be replaced.
	resized := js.OnOwner(owner, "patch", "--type=merge", "-p", patch, "--dry-run=client", "-o", "yaml")
	replace := js.Kubectl("replace", "--force", "--cascade=foreground", "-f", "-")
	return resized.Into(replace).Noting("deletes the TrainJob and starts it again")
}

// suspendOwner is the command that stops or starts the owner.
func suspendOwner(js *model.JobSet, owner *metav1.OwnerReference, q queueing.State, suspend bool) diagnosis.Command {
	switch {
	case q.Owner != nil:
		patch := fmt.Sprintf(`{"spec":{"active":%t}}`, !suspend)
		return js.Kubectl("patch", "workloads."+kueue.Group, q.Owner.Name, "--type=merge", "-p", patch)
	case ownerKind(owner) == trainJob, ownerKind(owner) == appWrapper:
		return js.OnOwner(owner, "patch", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"suspend":%t}}`, suspend))
	}
	return js.OnOwner(owner, "edit")
}

func quoted(command diagnosis.Command) string { return "`" + command.String() + "`" }
