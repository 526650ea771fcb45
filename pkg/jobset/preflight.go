package jobset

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

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// prepareReplacement builds the record of a replacement and tries each of its writes as a dry
// run, so that nothing is deleted for a change that cannot be finished.
func prepareReplacement(ctx context.Context, c *client.Client, s *snapshot, p *Plan, opts ChangeOptions) (*record, error) {
	rec := &record{
		Version: recordVersion, StartedAt: time.Now().UTC().Truncate(time.Second),
		Method: p.Method, ReplicatedJob: p.ReplicatedJob, From: p.From, To: p.To,
		ResetRestarts: s.js.finished(),
	}
	rec.capture(s)
	var err error
	if rec.Dependents, err = findDependents(ctx, c, s.js, p); err != nil {
		return nil, err
	}
	if err := checkNameClashes(ctx, c, s.js, p); err != nil {
		return nil, err
	}
	if opts.DryRun != client.DryRunClient {
		if err := checkPermissions(ctx, c, rec, p, opts.Force); err != nil {
			return nil, err
		}
	}
	if err := p.settle(s.js.Name, opts.Force); err != nil || opts.DryRun == client.DryRunClient {
		return rec, err
	}
	return rec, rehearse(ctx, c, s, rec, p)
}

// findDependents looks for what the JobSet owns besides its Jobs.
func findDependents(ctx context.Context, c *client.Client, js *object, p *Plan) (found []dependent, err error) {
	for _, resource := range dependentResources {
		err := client.Each(ctx, c, dependentKind(resource), client.Query{Namespace: js.Namespace}, func(obj *metav1.PartialObjectMetadata) error {
			if slices.ContainsFunc(obj.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == js.UID }) {
				found = append(found, dependent{Resource: resource, Name: obj.Name, UID: obj.UID, Controller: controllerUID(obj) == js.UID})
			}
			return nil
		})
		needed := resource == "services" || resource == "persistentvolumeclaims" && len(js.Spec.ClaimPolicies) > 0
		switch {
		case apierrors.IsForbidden(err) && needed:
			p.forbid("you may not list "+resource, askForPermission)
		case err != nil && !apierrors.IsForbidden(err):
			return nil, err
		}
	}
	return found, nil
}

const askForPermission = "ask for that permission in this namespace"

// checkNameClashes finds Jobs of others that have a name which the plan needs.
func checkNameClashes(ctx context.Context, c *client.Client, js *object, p *Plan) error {
	if len(p.Start) == 0 {
		return nil
	}
	needed := map[string]bool{}
	for _, name := range p.Start {
		needed[name] = true
	}
	var taken []string
	err := client.Each(ctx, c, jobMetadata, client.Query{Namespace: js.Namespace}, func(job *metav1.PartialObjectMetadata) error {
		if needed[job.Name] && controllerUID(job) != js.UID && job.DeletionTimestamp == nil {
			taken = append(taken, job.Name)
		}
		return nil
	})
	if len(taken) > 0 {
		p.forbid("it needs the name of a Job that is not its own: "+some(taken), "delete that Job first")
	}
	return err
}

type permission struct{ verb, group, resource, subresource, name string }

func (p permission) String() string {
	return strings.TrimSuffix(p.verb+" "+p.resource+"/"+p.subresource, "/")
}

func checkPermissions(ctx context.Context, c *client.Client, rec *record, p *Plan, force bool) error {
	js := rec.old
	writeStatus := permission{"patch", jobSetResource.Group, "jobsets", "status", js.Name}
	needed := []permission{
		{"create", jobSetResource.Group, "jobsets", "", ""},
		{"delete", jobSetResource.Group, "jobsets", "", js.Name},
		{"patch", jobSetResource.Group, "jobsets", "", js.Name},
		{"list", jobSetResource.Group, "jobsets", "", js.Name},
		{"watch", jobSetResource.Group, "jobsets", "", js.Name},
		{"watch", "batch", "jobs", "", ""},
		{"patch", "batch", "jobs", "", ""},
		{"delete", "batch", "jobs", "", ""},
		{"create", "", "configmaps", "", ""},
		{"get", "", "configmaps", "", recordName(js.Name)},
		{"patch", "", "configmaps", "", recordName(js.Name)},
		{"delete", "", "configmaps", "", recordName(js.Name)},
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
			p.discourage("its restart counts cannot carry over, since you may not "+writeStatus.String(),
				askForPermission+", or pass --force to count from zero")
			rec.ResetRestarts = force
		default:
			denied = append(denied, needed[i].String())
		}
	}
	if len(denied) > 0 {
		p.forbid("replacing it needs permissions that you lack: "+strings.Join(denied, ", "), "ask for them in this namespace")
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
func rehearse(ctx context.Context, c *client.Client, s *snapshot, rec *record, p *Plan) error {
	js := s.js
	refusal := func(what string, err error) error {
		if !rejected(err) {
			return explainWebhook(err)
		}
		return refuse(js.Name, fmt.Sprintf("the server would reject %s (%s)", what, err), "nothing was changed")
	}

	claims, err := liveClaims(ctx, c, js)
	if err != nil {
		return err
	}
	manifest := successor(js, rec.ReplicatedJob, rec.To, claims)
	// Admission runs before the name is looked at, and a quota is its last step.
	_, err = client.Create(ctx, c, jobSets, manifest, client.CreateOptions{DryRun: client.DryRunServer})
	if err != nil && !apierrors.IsAlreadyExists(err) && !fitsInPlaceOfOld(err) {
		return refusal("the new JobSet", err)
	}
	if len(p.Start) > 0 {
		next, err := decode(manifest)
		if err != nil {
			return err
		}
		if err := tryJobs(ctx, c, next, p); err != nil {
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
	err = client.Delete(ctx, c, jobSets, client.RefOf(js), client.DeleteOptions{DryRun: client.DryRunServer, Propagation: metav1.DeletePropagationOrphan})
	if errors.Is(err, client.ErrChanged) {
		return changedMeanwhile(js)
	}
	if err != nil {
		return refusal("its deletion", err)
	}
	return refusal("the change of owner", rehearseAdoption(ctx, c, s, rec))
}

// rehearseAdoption adds an owner to one object of each kind that changes hands, which some
// clusters allow only to those who may delete the object and update the owner's finalizers.
func rehearseAdoption(ctx context.Context, c *client.Client, s *snapshot, rec *record) error {
	samples := slices.CompactFunc(slices.Clone(rec.Dependents), func(a, b dependent) bool { return a.Resource == b.Resource })
	if len(s.jobs) > 0 && rec.Method == MethodReplace {
		samples = append(samples, dependent{Resource: "jobs", Name: s.jobs[0].Name, UID: s.jobs[0].UID, Controller: true})
	}
	return each(ctx, samples, func(d dependent) error {
		owner := metav1.NewControllerRef(s.js, jobSetKind)
		owner.UID, owner.Controller, owner.BlockOwnerDeletion = uuid.NewUUID(), nil, &d.Controller
		patch := mergePatch(map[string]any{"metadata": map[string]any{"ownerReferences": []*metav1.OwnerReference{owner}}})
		return patchOwners(ctx, c, dependentKind(d.Resource), client.Ref{Namespace: s.js.Namespace, Name: d.Name, UID: d.UID}, patch, client.DryRunServer)
	})
}
