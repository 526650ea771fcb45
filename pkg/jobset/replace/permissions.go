package replace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

type permission struct{ verb, group, resource, subresource, name string }

func (p permission) String() string {
	return strings.TrimSuffix(p.verb+" "+p.resource+"/"+p.subresource, "/")
}

var errDenied = errors.New("denied")

func (p permission) check(ctx context.Context, c *client.Client, namespace string) error {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: p.verb, Group: p.group, Resource: p.resource, Subresource: p.subresource, Name: p.name,
		},
	}}
	return c.Retry(ctx, func() error {
		answer, err := c.Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return errDenied
		}
		return err
	})
}

const askForPermission = "ask for that permission in this namespace"

// patchOf is the permission to change the owner of a dependent.
func patchOf(d model.Dependent) permission {
	return permission{verb: "patch", group: kindOf(d).Resource.Group, resource: d.Resource}
}

// essentialPermissions are those without which a replacement cannot be finished.
func essentialPermissions(rec *model.Record) []permission {
	js := rec.Old
	var needed []permission
	need := func(resource schema.GroupVersionResource, name string, verbs ...string) {
		for _, verb := range verbs {
			needed = append(needed, permission{verb: verb, group: resource.Group, resource: resource.Resource, name: name})
		}
	}
	need(model.Resource, "", "create")
	need(model.Resource, js.Name, "delete", "patch", "list", "watch")
	need(client.Jobs.Resource, "", "watch", "patch", "delete")
	need(client.ConfigMaps.Resource, "", "create")
	need(client.ConfigMaps.Resource, model.RecordName(js.Name), "get", "patch", "delete")
	if rec.KeyInSecret {
		need(client.Secrets.Resource, "", "create", "get")
	}
	if rec.HasWorkloads && !js.Finished() {
		need(kueue.Workloads.Resource, "", "delete")
	}
	for _, d := range rec.Dependents {
		if d.APIVersion == "" && essential(js, d.Resource) && !slices.Contains(needed, patchOf(d)) {
			needed = append(needed, patchOf(d))
		}
	}
	return needed
}

// checkPermissions names all that are missing. Where Force may do without one, it fits the record to that.
func checkPermissions(ctx context.Context, c *client.Client, rec *model.Record, p *plan.Plan) error {
	js := rec.Old
	needed := essentialPermissions(rec)
	essentials := len(needed)
	for _, d := range rec.Dependents {
		if !slices.Contains(needed, patchOf(d)) {
			needed = append(needed, patchOf(d))
		}
	}
	writeStatus := permission{"patch", model.Resource.Group, "jobsets", "status", js.Name}
	if !rec.ResetRestarts && len(carriedStatus(js, js)) > 0 {
		needed = append(needed, writeStatus)
	}

	var denied []string
	check := func(p permission) error { return p.check(ctx, c, js.Namespace) }
	for i, err := range client.Bulk(ctx, needed, client.BulkOptions[permission]{}, check) {
		lacking := needed[i]
		switch {
		case err == nil:
		case !errors.Is(err, errDenied):
			return fmt.Errorf("checking your permissions: %w", err)
		case i < essentials:
			denied = append(denied, lacking.String())
		case lacking == writeStatus:
			p.Discourage("its restart counts cannot carry over, since you may not "+lacking.String(),
				askForPermission+", or pass --force to count from zero")
			rec.ResetRestarts = true
		default:
			const reason = "the %s that it owns would no longer be deleted with it, since you may not patch them"
			p.Discourage(fmt.Sprintf(reason, lacking.resource), askForPermission+", or pass --force to accept that")
			rec.Dependents = slices.DeleteFunc(rec.Dependents, func(d model.Dependent) bool { return patchOf(d) == lacking })
		}
	}
	if len(denied) > 0 {
		p.Forbid("replacing it needs permissions that you lack: "+strings.Join(denied, ", "), "ask for them in this namespace")
	}
	return nil
}
