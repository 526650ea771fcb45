package replace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

var (
	// ErrRecordTaken says that the caller should look at the JobSet and its record again.
	ErrRecordTaken = errors.New("another process got to the record first")
	errLeaseLost   = errors.New("another process has taken over this change")
)

var records = client.As[metav1.PartialObjectMetadata](client.ConfigMaps)

// lease is the right to work on a record. It lives in the record's own ConfigMap, so that one
// write takes both.
type lease struct {
	client *client.Client
	ref    client.Ref
	holder string

	stopRenewing context.CancelFunc
	renewer      sync.WaitGroup
}

func newHolder() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text()[:6])
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339Nano) }

// saveRecord stores a new record and holds it. Of two processes, one gets ErrRecordTaken.
func saveRecord(ctx context.Context, c *client.Client, sealed *sealedRecord) (*lease, error) {
	holder := newHolder()
	saved, err := client.Create(ctx, c, client.ConfigMaps, sealed.manifest(holder), client.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil, ErrRecordTaken
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save the JobSet before replacing it, so it was left alone: %w", err)
	}
	return &lease{client: c, ref: client.RefOf(saved), holder: holder}, nil
}

// awaitLease waits until the holder of a record lets go of it or stops renewing it. It returns
// ErrRecordTaken if the holder finishes meanwhile.
func awaitLease(ctx context.Context, c *client.Client, saved *corev1.ConfigMap, rec *model.Record,
	report func(model.Progress),
) (*corev1.ConfigMap, error) {
	const pollInterval = 500 * time.Millisecond
	holder, renewed := saved.Annotations[model.AnnotationHolder], saved.Annotations[model.AnnotationRenewed]
	waiting := fmt.Sprintf("%s is unfinished; waiting up to %s to see whether %s is still at it",
		rec.Describe(), model.LeaseDuration, holder)
	for began := time.Now(); saved.Annotations[model.AnnotationHolder] != "" && time.Since(began) < model.LeaseDuration; {
		report(model.Progress{Message: waiting})
		if !sleep.For(ctx, pollInterval) {
			return nil, ctx.Err()
		}
		now, err := client.Get(ctx, c, client.ConfigMaps, saved.Namespace, saved.Name)
		switch {
		case apierrors.IsNotFound(err), err == nil && now.UID != saved.UID:
			return nil, ErrRecordTaken
		case err != nil:
			return nil, err
		}
		current := now.Annotations[model.AnnotationHolder]
		if current != "" && now.Annotations[model.AnnotationRenewed] != renewed {
			reason := fmt.Sprintf("%s is in the middle of %s", current, rec.Describe())
			return nil, model.Refuse(rec.Old.Name, reason, "try again when that has ended")
		}
		saved = now
	}
	return saved, nil
}

// takeLease holds a record, provided that nobody has touched it since it was read.
func takeLease(ctx context.Context, c *client.Client, saved *corev1.ConfigMap) (*lease, error) {
	l := &lease{client: c, ref: client.RefOf(saved), holder: newHolder()}
	err := l.patch(ctx, types.MergePatchType, map[string]any{"metadata": map[string]any{
		"resourceVersion": saved.ResourceVersion,
		"annotations":     map[string]string{model.AnnotationHolder: l.holder, model.AnnotationRenewed: timestamp()},
	}})
	// A conflict may be with our own write, whose reply was lost.
	if apierrors.IsConflict(err) {
		err = l.write(ctx)
	}
	if errors.Is(err, errLeaseLost) || apierrors.IsNotFound(err) {
		return nil, ErrRecordTaken
	}
	return l, err
}

// keepRenewing renews the lease in the background. The context it returns ends if the lease is lost.
func (l *lease) keepRenewing(ctx context.Context) context.Context {
	held, lose := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancel(held)
	l.stopRenewing = stop
	l.renewer.Go(func() {
		for sleep.For(renewing, model.RenewInterval) {
			// Stop short of the moment at which another process may take over.
			attempt, cancel := context.WithTimeout(renewing, model.LeaseDuration-2*model.RenewInterval)
			err := l.write(attempt)
			cancel()
			if err != nil && renewing.Err() == nil {
				lose(fmt.Errorf("could not renew the lease on ConfigMap %s: %s", l.ref.Name, err.Error()))
			}
		}
	})
	return held
}

// write renews the lease and makes the edits, if the lease is still ours.
func (l *lease) write(ctx context.Context, edits ...model.PatchOp) error {
	err := l.patch(ctx, types.JSONPatchType, append([]model.PatchOp{
		{Op: "test", Path: model.AnnotationPath(model.AnnotationHolder), Value: l.holder},
		{Op: "add", Path: model.AnnotationPath(model.AnnotationRenewed), Value: timestamp()},
	}, edits...))
	if model.PatchTestFailed(err) || apierrors.IsNotFound(err) {
		return errLeaseLost
	}
	return err
}

func (l *lease) patch(ctx context.Context, patchType types.PatchType, patch any) error {
	_, err := model.Patch(ctx, l.client, records, l.ref, patchType, patch, client.PatchOptions{})
	return err
}

func (l *lease) stop() {
	l.stopRenewing()
	l.renewer.Wait()
}

// discard deletes the record.
func (l *lease) discard(ctx context.Context) error {
	l.stop()
	return client.Delete(ctx, l.client, client.ConfigMaps, l.ref, client.DeleteOptions{})
}

// release keeps the record and spares the next process the wait. If it fails, the lease runs out.
func (l *lease) release(ctx context.Context) {
	l.stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.write(ctx, model.PatchOp{Op: "add", Path: model.AnnotationPath(model.AnnotationHolder), Value: ""})
}
