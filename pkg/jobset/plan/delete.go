package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Delete decides the deletion of a JobSet, or of what an unfinished replacement has left of one.
// claims are the JobSet's claims that exist and would go with it.
func Delete(s *model.Snapshot, claims []string, force bool) (*Plan, error) {
	p, js := New(model.MethodDelete), s.JobSet
	p.Claims, p.Resumed = claims, s.Unfinished != nil
	for _, job := range s.Jobs {
		p.Stop = append(p.Stop, job.Name)
	}
	if p.Resumed {
		p.Warn("this gives up %s that is unfinished", s.Unfinished.Describe())
	}
	if js.DeletionTimestamp != nil && !p.Resumed {
		p.Claims = nil
		return p, nil
	}
	if owner := metav1.GetControllerOf(js); owner != nil {
		p.Discourage(ownerName(owner)+" controls it and would create it again",
			"delete that with "+quoted(js.OnOwner(owner, "delete"))+", or pass --force")
	}
	warnOfGitOps(p, js, "create it again")
	return p, p.Enforce(js.Name, force)
}
