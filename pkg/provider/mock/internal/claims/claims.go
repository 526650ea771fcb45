// Package claims makes volumes for the claims of mock pods. They hold nothing,
// so a claim gets one only if no real node could run a pod that uses it.
package claims

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	retryAfter     = 5 * time.Second
	requestTimeout = 30 * time.Second
)

var (
	volumes = client.Kind[corev1.PersistentVolume]{
		Resource: corev1.SchemeGroupVersion.WithResource("persistentvolumes"), ClusterScoped: true,
	}
	classes = client.Kind[storagev1.StorageClass]{
		Resource: storagev1.SchemeGroupVersion.WithResource("storageclasses"), ClusterScoped: true,
	}
)

type provisioner struct {
	client *client.Client
	logf   func(format string, args ...any)
	// tried holds when each claim or volume was last written for, since the watches lag behind.
	tried map[types.UID]time.Time
	// told holds the last reason given for leaving each claim alone.
	told map[types.UID]string
}

// Provision serves the pods of the named nodes until ctx ends.
func Provision(ctx context.Context, config *rest.Config, nodes []string, logf func(string, ...any)) error {
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	p := &provisioner{client: c, logf: logf, tried: map[types.UID]time.Time{}, told: map[types.UID]string{}}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	claimStore := client.Track(w, client.Claims, client.Query{}, client.TrackOptions[corev1.PersistentVolumeClaim]{})
	podStore := client.Track(w, client.Pods, client.Query{FieldSelector: "status.phase=Pending"},
		client.TrackOptions[corev1.Pod]{})
	nodeStore := client.Track(w, client.Nodes, client.Query{}, client.TrackOptions[corev1.Node]{})
	classStore := client.Track(w, classes, client.Query{}, client.TrackOptions[storagev1.StorageClass]{})
	volumeStore := client.Track(w, volumes, client.Query{LabelSelector: ownLabel},
		client.TrackOptions[corev1.PersistentVolume]{})
	err = w.Until(ctx, func() (bool, error) {
		maps.DeleteFunc(p.tried, func(_ types.UID, at time.Time) bool { return time.Since(at) > retryAfter })
		if waiting := slices.DeleteFunc(claimStore.Items(), isSettled); len(waiting) > 0 {
			view := newView(nodes, nodeStore.Items(), podStore.Items(), classStore.Items())
			if err := p.provisionAll(ctx, view, waiting); err != nil {
				return false, err
			}
		}
		return false, p.removeReleased(ctx, volumeStore.Items())
	})
	return fmt.Errorf("provisionClaims: %w", err)
}

func isSettled(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil
}

func (p *provisioner) provisionAll(ctx context.Context, view view, waiting []*corev1.PersistentVolumeClaim) error {
	told := map[types.UID]string{}
	for _, claim := range waiting {
		volume, refusal := view.volumeFor(claim)
		name := "claim " + claim.Namespace + "/" + claim.Name
		told[claim.UID] = refusal
		if refusal != "" && refusal != p.told[claim.UID] {
			p.logf("%s gets no mock volume: %s", name, refusal)
		}
		if volume == nil {
			continue
		}
		err := p.write(ctx, claim.UID, "make a mock volume for "+name, func(ctx context.Context) error {
			_, err := p.client.Kube.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
			if err == nil {
				p.logf("%s gets the mock volume %s", name, volume.Name)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	p.told = told
	return nil
}

// removeReleased deletes the mock volumes whose claims are gone, as their reclaim policy asks.
func (p *provisioner) removeReleased(ctx context.Context, own []*corev1.PersistentVolume) error {
	for _, v := range own {
		if !isDisposable(v) {
			continue
		}
		same := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &v.UID, ResourceVersion: &v.ResourceVersion}}
		err := p.write(ctx, v.UID, "delete the mock volume "+v.Name, func(ctx context.Context) error {
			return p.client.Kube.CoreV1().PersistentVolumes().Delete(ctx, v.Name, same)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// write makes a request unless it was made just now. Only a missing permission is final.
func (p *provisioner) write(ctx context.Context, about types.UID, what string, request func(context.Context) error) error {
	if _, recent := p.tried[about]; recent {
		return nil
	}
	p.tried[about] = time.Now()
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch err := request(requestCtx); {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("cannot %s: %w", what, err)
	case err != nil && ctx.Err() == nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err):
		p.logf("cannot %s, and will try again: %v", what, err)
	}
	return nil
}
