package replace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Prepare builds the record of a replacement and tries each of its writes as a dry run, so that
// nothing is deleted for a change that cannot be finished.
func Prepare(ctx context.Context, c *client.Client, s *model.Snapshot, q queueing.State, p *plan.Plan,
	opts Options,
) (*model.Record, error) {
	rec, err := newRecord(s, q, p)
	if err != nil {
		return nil, err
	}
	rec.StartedAt = c.Now().UTC().Truncate(time.Second)
	if rec.Dependents, err = findDependents(ctx, c, s.JobSet, p); err != nil {
		return nil, err
	}
	if err := checkNameClashes(ctx, c, s.JobSet, p); err != nil {
		return nil, err
	}
	if opts.DryRun != client.DryRunClient {
		if err := checkPermissions(ctx, c, rec, p); err != nil {
			return nil, err
		}
	}
	if err := previewAdmission(ctx, c, rec, p); err != nil {
		return nil, err
	}
	if p.Queue != nil {
		rec.Queued, rec.Queue = true, p.Queue.Name
	}
	err = p.Enforce(s.JobSet.Name, opts.Force)
	if err != nil || opts.DryRun == client.DryRunClient {
		return rec, err
	}
	return rec, tryWrites(ctx, c, s, rec, p)
}

func newRecord(s *model.Snapshot, q queueing.State, p *plan.Plan) (rec *model.Record, err error) {
	rec = &model.Record{
		Version: model.RecordVersion, Method: p.Method, ReplicatedJob: p.ReplicatedJob, From: p.From, To: p.To,
		ResetRestarts: s.JobSet.Finished(), HasWorkloads: q.Managed, Requeues: p.Requeues(), KeyInSecret: !canKeepKey(s),
	}
	rec.Capture(s)
	if q.Managed {
		if rec.JobSet, err = q.Unadmitted(rec.Old); err != nil {
			return nil, err
		}
		rec.JobSet.SetManagedFields(nil)
		rec.Old, err = model.Decode(rec.JobSet)
	}
	return rec, err
}

// previewAdmission asks what the webhooks would make of the new JobSet. Under its own name the
// server would answer only that it exists. A rejection is for tryWrites to find.
func previewAdmission(ctx context.Context, c *client.Client, rec *model.Record, p *plan.Plan) error {
	manifest := Successor(rec.Old, rec.ReplicatedJob, rec.To, nil)
	sent, err := model.Decode(manifest)
	if err != nil {
		return err
	}
	// No longer than the real name, on which those of the pods are built.
	const nameAttempts = 3
	for range nameAttempts {
		manifest.SetName(client.GenerateName("x")[:min(len(sent.Name), len("x12345"))])
		admitted, err := client.Create(ctx, c, model.JobSets, manifest, client.CreateOptions{DryRun: client.DryRunServer})
		switch {
		case err == nil:
			p.CheckAdmission(sent, admitted)
			return nil
		case model.Rejected(err):
			return nil
		case !apierrors.IsAlreadyExists(err):
			return model.ExplainWebhook(ctx, c, err)
		}
	}
	return nil
}

// checkNameClashes finds Jobs of others that have a name which the plan needs.
func checkNameClashes(ctx context.Context, c *client.Client, js *model.JobSet, p *plan.Plan) error {
	if len(p.Start) == 0 {
		return nil
	}
	needed := sets.New(p.Start...)
	var taken []string
	err := client.Each(ctx, c, jobMetadata, client.Query{Namespace: js.Namespace}, func(job *metav1.PartialObjectMetadata) error {
		if needed.Has(job.Name) && model.ControllerUID(job) != js.UID && job.DeletionTimestamp == nil {
			taken = append(taken, job.Name)
		}
		return nil
	})
	if len(taken) > 0 {
		p.Forbid("it needs the name of a Job that is not its own: "+text.Few(taken), "delete that Job first")
	}
	return err
}

// tryWrites puts the writes of a replacement through admission.
func tryWrites(ctx context.Context, c *client.Client, s *model.Snapshot, rec *model.Record, p *plan.Plan) error {
	js := rec.Old
	refusal := func(what string, err error) error {
		if !model.Rejected(err) {
			return model.ExplainWebhook(ctx, c, err)
		}
		return model.Refuse(js.Name, fmt.Sprintf("the server would reject %s (%s)", what, err), "nothing was changed")
	}

	claims, err := liveClaims(ctx, c, js)
	if err != nil {
		return err
	}
	manifest := Successor(js, rec.ReplicatedJob, rec.To, claims)
	hold(rec, manifest)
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
	if err := trySaving(ctx, c, rec); err != nil {
		return refusal("the copy that saves it", err)
	}
	orphaning := client.DeleteOptions{DryRun: client.DryRunServer, Propagation: metav1.DeletePropagationOrphan}
	err = client.Delete(ctx, c, model.JobSets, client.RefOf(js), orphaning)
	if errors.Is(err, client.ErrChanged) {
		return model.ChangedMeanwhile(js)
	}
	if err != nil {
		return refusal("its deletion", err)
	}
	return refusal("the change of owner", tryAdoption(ctx, c, s, rec))
}

func trySaving(ctx context.Context, c *client.Client, rec *model.Record) error {
	sealed, err := seal(rec)
	if err != nil {
		return err
	}
	dryRun := client.CreateOptions{DryRun: client.DryRunServer}
	saved, err := client.Create(ctx, c, client.ConfigMaps, sealed.manifest(newHolder()), dryRun)
	if err == nil && rec.KeyInSecret {
		_, err = client.Create(ctx, c, client.Secrets, secretManifest(client.RefOf(saved), sealed.key), dryRun)
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// tryAdoption adds an owner to one object of each kind that changes hands, which some
// clusters allow only to those who may delete the object and update the owner's finalizers.
func tryAdoption(ctx context.Context, c *client.Client, s *model.Snapshot, rec *model.Record) error {
	samples := slices.CompactFunc(slices.Clone(rec.Dependents), func(a, b model.Dependent) bool { return kindOf(a) == kindOf(b) })
	if len(s.Jobs) > 0 {
		samples = append(samples, jobAsDependent(s.Jobs[0].Name, s.Jobs[0].UID))
	}
	return each(ctx, samples, func(d model.Dependent) error {
		owner := metav1.NewControllerRef(s.JobSet, model.Kind)
		owner.UID, owner.Controller, owner.BlockOwnerDeletion = uuid.NewUUID(), nil, &d.Controller
		return ownerChange{namespace: s.JobSet.Namespace, add: owner, dryRun: client.DryRunServer}.apply(ctx, c, d)
	})
}
