package replace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// Prepare builds the record of a replacement and tries each of its writes as a dry
// run, so that nothing is deleted for a change that cannot be finished.
func Prepare(ctx context.Context, c *client.Client, s *model.Snapshot, p *plan.Plan, dryRun client.DryRun, force bool) (*model.Record, error) {
	rec := &model.Record{
		Version: model.RecordVersion, StartedAt: time.Now().UTC().Truncate(time.Second),
		Method: p.Method, ReplicatedJob: p.ReplicatedJob, From: p.From, To: p.To,
		ResetRestarts: s.JobSet.Finished(),
	}
	rec.Capture(s)
	var err error
	if rec.Dependents, err = findDependents(ctx, c, s.JobSet, p); err != nil {
		return nil, err
	}
	if err := checkNameClashes(ctx, c, s.JobSet, p); err != nil {
		return nil, err
	}
	if dryRun != client.DryRunClient {
		if err := checkPermissions(ctx, c, rec, p, force); err != nil {
			return nil, err
		}
	}
	if err := p.Settle(s.JobSet.Name, force); err != nil || dryRun == client.DryRunClient {
		return rec, err
	}
	return rec, rehearse(ctx, c, s, rec, p)
}

// findDependents looks for what the JobSet owns besides its Jobs.
func findDependents(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan) (found []model.Dependent, err error) {
	for _, resource := range model.DependentResources {
		err := client.Each(ctx, c, dependentKind(resource), client.Query{Namespace: js.Namespace}, func(obj *metav1.PartialObjectMetadata) error {
			if slices.ContainsFunc(obj.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == js.UID }) {
				found = append(found, model.Dependent{Resource: resource, Name: obj.Name, UID: obj.UID, Controller: model.ControllerUID(obj) == js.UID})
			}
			return nil
		})
		needed := resource == "services" || resource == "persistentvolumeclaims" && len(js.Spec.ClaimPolicies) > 0
		switch {
		case apierrors.IsForbidden(err) && needed:
			p.Forbid("you may not list "+resource, askForPermission)
		case err != nil && !apierrors.IsForbidden(err):
			return nil, err
		}
	}
	return found, nil
}

const askForPermission = "ask for that permission in this namespace"

// checkNameClashes finds Jobs of others that have a name which the plan needs.
func checkNameClashes(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan) error {
	if len(p.Start) == 0 {
		return nil
	}
	needed := map[string]bool{}
	for _, name := range p.Start {
		needed[name] = true
	}
	var taken []string
	err := client.Each(ctx, c, jobMetadata, client.Query{Namespace: js.Namespace}, func(job *metav1.PartialObjectMetadata) error {
		if needed[job.Name] && model.ControllerUID(job) != js.UID && job.DeletionTimestamp == nil {
			taken = append(taken, job.Name)
		}
		return nil
	})
	if len(taken) > 0 {
		p.Forbid("it needs the name of a Job that is not its own: "+text.Few(taken), "delete that Job first")
	}
	return err
}

type permission struct{ verb, group, resource, subresource, name string }

func (p permission) String() string {
	return strings.TrimSuffix(p.verb+" "+p.resource+"/"+p.subresource, "/")
}

func checkPermissions(ctx context.Context, c *client.Client, rec *model.Record, p *plan.Plan, force bool) error {
	js := rec.Old
	writeStatus := permission{"patch", model.Resource.Group, "jobsets", "status", js.Name}
	needed := []permission{
		{"create", model.Resource.Group, "jobsets", "", ""},
		{"delete", model.Resource.Group, "jobsets", "", js.Name},
		{"patch", model.Resource.Group, "jobsets", "", js.Name},
		{"list", model.Resource.Group, "jobsets", "", js.Name},
		{"watch", model.Resource.Group, "jobsets", "", js.Name},
		{"watch", "batch", "jobs", "", ""},
		{"patch", "batch", "jobs", "", ""},
		{"delete", "batch", "jobs", "", ""},
		{"create", "", "configmaps", "", ""},
		{"get", "", "configmaps", "", model.RecordName(js.Name)},
		{"patch", "", "configmaps", "", model.RecordName(js.Name)},
		{"delete", "", "configmaps", "", model.RecordName(js.Name)},
	}
	for _, d := range rec.Dependents {
		if patch := (permission{"patch", "", d.Resource, "", ""}); !slices.Contains(needed, patch) {
			needed = append(needed, patch)
		}
	}
	if !rec.ResetRestarts && len(carriedStatus(js, js)) > 0 {
		needed = append(needed, writeStatus)
	}

	var denied []string
	for i, err := range client.Bulk(ctx, needed, client.BulkOptions[permission]{}, func(p permission) error { return p.check(ctx, c, js.Namespace) }) {
		switch {
		case err == nil:
		case !errors.Is(err, errDenied):
			return fmt.Errorf("checking your permissions: %w", err)
		case needed[i] == writeStatus:
			p.Discourage("its restart counts cannot carry over, since you may not "+writeStatus.String(),
				askForPermission+", or pass --force to count from zero")
			rec.ResetRestarts = force
		default:
			denied = append(denied, needed[i].String())
		}
	}
	if len(denied) > 0 {
		p.Forbid("replacing it needs permissions that you lack: "+strings.Join(denied, ", "), "ask for them in this namespace")
	}
	return nil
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

// rehearse puts the writes of a replacement through admission.
func rehearse(ctx context.Context, c *client.Client, s *model.Snapshot, rec *model.Record, p *plan.Plan) error {
	js := s.JobSet
	refusal := func(what string, err error) error {
		if !model.Rejected(err) {
			return model.ExplainWebhook(err)
		}
		return model.Refuse(js.Name, fmt.Sprintf("the server would reject %s (%s)", what, err), "nothing was changed")
	}

	claims, err := liveClaims(ctx, c, js)
	if err != nil {
		return err
	}
	manifest := Successor(js, rec.ReplicatedJob, rec.To, claims)
	// Admission runs before the name is looked at, and a quota is its last step.
	_, err = client.Create(ctx, c, model.JobSets, manifest, client.CreateOptions{DryRun: client.DryRunServer})
	if err != nil && !apierrors.IsAlreadyExists(err) && !fitsInPlaceOfOld(err) {
		return refusal("the new JobSet", err)
	}
	if len(p.Start) > 0 {
		next, err := model.Decode(manifest)
		if err != nil {
			return err
		}
		if err := TryJobs(ctx, c, next, p); err != nil {
			return refusal("its Jobs", err)
		}
	}

	saved, err := recordManifest(rec, newHolder())
	if err != nil {
		return err
	}
	if _, err := client.Create(ctx, c, client.ConfigMaps, saved, client.CreateOptions{DryRun: client.DryRunServer}); err != nil && !apierrors.IsAlreadyExists(err) {
		return refusal("the ConfigMap that saves it", err)
	}
	err = client.Delete(ctx, c, model.JobSets, client.RefOf(js), client.DeleteOptions{DryRun: client.DryRunServer, Propagation: metav1.DeletePropagationOrphan})
	if errors.Is(err, client.ErrChanged) {
		return model.ChangedMeanwhile(js)
	}
	if err != nil {
		return refusal("its deletion", err)
	}
	return refusal("the change of owner", rehearseAdoption(ctx, c, s, rec))
}

// rehearseAdoption adds an owner to one object of each kind that changes hands, which some
// clusters allow only to those who may delete the object and update the owner's finalizers.
func rehearseAdoption(ctx context.Context, c *client.Client, s *model.Snapshot, rec *model.Record) error {
	samples := slices.CompactFunc(slices.Clone(rec.Dependents), func(a, b model.Dependent) bool { return a.Resource == b.Resource })
	if len(s.Jobs) > 0 && rec.Method == model.MethodReplace {
		samples = append(samples, model.Dependent{Resource: "jobs", Name: s.Jobs[0].Name, UID: s.Jobs[0].UID, Controller: true})
	}
	return each(ctx, samples, func(d model.Dependent) error {
		owner := metav1.NewControllerRef(s.JobSet, model.Kind)
		owner.UID, owner.Controller, owner.BlockOwnerDeletion = uuid.NewUUID(), nil, &d.Controller
		patch := model.MergePatch(map[string]any{"metadata": map[string]any{"ownerReferences": []*metav1.OwnerReference{owner}}})
		return patchOwners(ctx, c, dependentKind(d.Resource), client.Ref{Namespace: s.JobSet.Namespace, Name: d.Name, UID: d.UID}, patch, client.DryRunServer)
	})
}
