package plan

import (
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// manager is something that writes a JobSet from a source of its own.
type manager struct {
	name string
	// owner tells an owning object, which cannot be paused, from a GitOps tool.
	owner bool
}

func managers(js *model.JobSet) (found []manager) {
	for _, ref := range js.OwnerReferences {
		found = append(found, manager{name: ref.Kind + " " + ref.Name, owner: true})
	}
	if js.Annotations["argocd.argoproj.io/tracking-id"] != "" || js.Labels["argocd.argoproj.io/instance"] != "" {
		found = append(found, manager{name: "Argo CD"})
	}
	const fluxSwitch = "kustomize.toolkit.fluxcd.io/reconcile"
	fluxOff := js.Annotations[fluxSwitch] == "disabled" || js.Labels[fluxSwitch] == "disabled"
	if js.Labels["kustomize.toolkit.fluxcd.io/name"] != "" && !fluxOff || js.Labels["helm.toolkit.fluxcd.io/name"] != "" {
		found = append(found, manager{name: "Flux"})
	}
	return found
}

// checkReplaceable judges deleting a JobSet and creating it again.
func checkReplaceable(p *Plan, s *model.Snapshot) {
	js := s.JobSet
	for _, m := range managers(js) {
		if m.owner {
			p.Forbid(m.name+" owns it and may recreate or revert it", "make the change through "+m.name)
		} else {
			p.Discourage(m.name+" manages it and would recreate or revert it", "make the change in Git, or pause its sync and pass --force")
		}
	}
	switch {
	case js.ManagedByKueue():
		p.Forbid("Kueue manages it, and would stop every pod of a replacement and queue it again", resubmitHint)
	case js.ManagedElsewhere():
		p.Forbid(fmt.Sprintf("%s runs it (spec.managedBy), so its Jobs cannot be handed over", js.Spec.ManagedBy), resubmitHint)
	}
	if len(js.Finalizers) > 0 && js.DeletionTimestamp == nil {
		p.Forbid(fmt.Sprintf("the finalizer %s would treat a replacement as its end, and may hold it up", strings.Join(js.Finalizers, ", ")),
			"have the controller that set it release the JobSet first")
	}
	for _, policy := range js.Spec.ClaimPolicies {
		for _, template := range policy.Templates {
			if !policy.Retains() {
				p.Discourage(fmt.Sprintf("claim %s is set to be deleted with the JobSet, and a new JobSet can take it over only with whenDeleted: Retain", js.ClaimName(template.Name)),
					"pass --force to switch to Retain; the claim keeps its data and its owner, so it still goes when the JobSet is deleted")
			}
		}
	}
	if p.Method == model.MethodRecreate && !js.Finished() {
		p.Warn("every pod stops, and every Job starts from the beginning, finished ones too")
	}
}

const resubmitHint = "delete it and submit it again as you want it"
