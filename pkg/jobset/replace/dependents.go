package replace

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// usualDependents are looked through even if the server cannot say what it serves.
var usualDependents = []string{"services", "persistentvolumeclaims", "configmaps", "secrets"}

// lookPatience bounds the look at a kind that the JobSet's controller does not create, since one
// broken aggregated API or conversion webhook must not stop every replacement.
const lookPatience = 10 * time.Second

// findDependents looks through every kind for what the JobSet owns besides its Jobs.
func findDependents(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan) ([]model.Dependent, error) {
	// Listing every kind would print a warning for each one that is deprecated.
	config := c.Config()
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	quiet, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	kinds := ownableKinds(ctx, quiet, p)
	var (
		mu    sync.Mutex
		found []model.Dependent
	)
	outcomes := client.Bulk(ctx, kinds, client.BulkOptions[metadataKind]{}, func(kind metadataKind) error {
		owned, err := listOwned(ctx, quiet, js, kind)
		mu.Lock()
		defer mu.Unlock()
		found = append(found, owned...)
		return err
	})
	var unread []string
	for i, err := range outcomes {
		name := kinds[i].Resource.GroupResource().String()
		switch {
		case err == nil, client.IsNotInstalled(err):
		case ctx.Err() != nil:
			return nil, err
		case essential(js, name) && apierrors.IsForbidden(err):
			p.Forbid("you may not list "+name, askForPermission)
		case essential(js, name):
			return nil, err
		// Hardly anyone may list every kind, so only the likely ones are worth a warning.
		case !apierrors.IsForbidden(err), slices.Contains(usualDependents, name):
			unread = append(unread, name)
		}
	}
	if len(unread) > 0 {
		p.Warn("cannot list %s; any that the JobSet owns stay, but are no longer deleted with it", text.Few(unread))
	}
	slices.SortFunc(found, func(a, b model.Dependent) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// essential reports whether the JobSet's controller creates objects of a resource for it.
func essential(js *model.JobSet, resource string) bool {
	return resource == "services" || resource == "persistentvolumeclaims" && len(js.Spec.ClaimPolicies) > 0
}

func listOwned(ctx context.Context, c *client.Client, js *model.JobSet, kind metadataKind) (owned []model.Dependent, err error) {
	resource := kind.Resource
	if !essential(js, resource.GroupResource().String()) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lookPatience)
		defer cancel()
	}
	err = client.Each(ctx, c, kind, client.Query{Namespace: js.Namespace}, func(obj *metav1.PartialObjectMetadata) error {
		isOwned := slices.ContainsFunc(obj.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == js.UID })
		d := model.Dependent{Resource: resource.Resource, Name: obj.Name, UID: obj.UID, Controller: metav1.IsControlledBy(obj, js)}
		if resource.Group != corev1.GroupName {
			d.APIVersion = resource.GroupVersion().String()
		}
		isChild := resource == client.Jobs.Resource && d.Controller && obj.Labels[model.LabelName] == js.Name
		if isOwned && !isChild {
			owned = append(owned, d)
		}
		return nil
	})
	return owned, err
}

// ownableKinds are the namespaced kinds whose owners can be changed.
func ownableKinds(ctx context.Context, c *client.Client, p *plan.Plan) (kinds []metadataKind) {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	api := discovery.ToDiscoveryInterfaceWithContext(c.Kube.Discovery())
	served, err := api.ServerPreferredNamespacedResourcesWithContext(ctx)
	// An aggregated API that is down is most often that of metrics, which nothing owns.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		p.Warn("cannot find out which kinds the cluster serves, so of what the JobSet owns only %s are handed over",
			strings.Join(usualDependents, ", "))
	}
	served = discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "patch"}}, served)
	found, _ := discovery.GroupVersionResources(served)
	resources := sets.KeySet(found)
	for _, name := range usualDependents {
		resources.Insert(corev1.SchemeGroupVersion.WithResource(name))
	}
	for resource := range resources {
		// Kueue makes the new JobSet a Workload of its own.
		if resource.Resource != "events" && resource.GroupResource() != kueue.Workloads.Resource.GroupResource() {
			kinds = append(kinds, metadataKind{Resource: resource})
		}
	}
	slices.SortFunc(kinds, func(a, b metadataKind) int { return cmp.Compare(a.Resource.String(), b.Resource.String()) })
	return kinds
}
