package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const defaultFileMode int32 = 0o644

// Volumes returns the pod's volumes with their content.
func (r *Resolver) Volumes(ctx context.Context, pod *corev1.Pod, at Placement) ([]provider.Volume, error) {
	volumes := make([]provider.Volume, len(pod.Spec.Volumes))
	for i, v := range pod.Spec.Volumes {
		volumes[i].Spec = v
		projection := r.projectionOf(v)
		if projection == nil {
			continue
		}
		content := content{files: map[string]provider.File{}, mode: cmp.Or(projection.DefaultMode, new(defaultFileMode))}
		for _, source := range projection.Sources {
			if err := r.project(ctx, pod, source, at, &content); err != nil {
				return nil, fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", v.Name, err)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(content.files)) {
			volumes[i].Files = append(volumes[i].Files, content.files[name])
		}
	}
	return volumes, nil
}

// HasContent reports whether any of the pod's volumes has content that can change.
func (r *Resolver) HasContent(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return r.projectionOf(v) != nil })
}

// projectionOf restates every volume that has content as a projected one.
func (r *Resolver) projectionOf(v corev1.Volume) *corev1.ProjectedVolumeSource {
	single := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	switch {
	case r.simulated && provider.IsTokenVolume(v):
		// Nothing could read it, and it would cost every pod a request.
		return nil
	case v.ConfigMap != nil:
		return single(v.ConfigMap.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}})
	case v.Secret != nil:
		return single(v.Secret.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName}, Items: v.Secret.Items,
			Optional: v.Secret.Optional,
		}})
	case v.DownwardAPI != nil:
		return single(v.DownwardAPI.DefaultMode, corev1.VolumeProjection{
			DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items},
		})
	default:
		return v.Projected
	}
}

func (r *Resolver) project(
	ctx context.Context, pod *corev1.Pod, source corev1.VolumeProjection, at Placement, into *content,
) error {
	switch {
	case source.ConfigMap != nil:
		configMap, err := r.configMap(ctx, pod.Namespace, source.ConfigMap.Name, source.ConfigMap.Optional)
		if err != nil {
			return err
		}
		data := map[string][]byte{}
		maps.Copy(data, configMap.BinaryData)
		for key, value := range configMap.Data {
			data[key] = []byte(value)
		}
		return into.addKeys(data, source.ConfigMap.Items, source.ConfigMap.Optional,
			"configmap references non-existent config key")
	case source.Secret != nil:
		data, err := r.secretData(ctx, pod.Namespace, source.Secret.Name, source.Secret.Optional)
		if err != nil {
			return err
		}
		return into.addKeys(data, source.Secret.Items, source.Secret.Optional, "references non-existent secret key")
	case source.DownwardAPI != nil:
		return into.addDownward(pod, source.DownwardAPI.Items, at)
	case source.ServiceAccountToken != nil:
		token, err := r.token(ctx, pod, source.ServiceAccountToken)
		if err != nil {
			return fmt.Errorf("failed to fetch token: %w", err)
		}
		return into.add(source.ServiceAccountToken.Path, []byte(token), nil)
	default:
		return errors.New("it has a kind of source that this node does not know")
	}
}

// content collects the files of one volume.
type content struct {
	files map[string]provider.File
	mode  *int32
}

func (c *content) add(name string, data []byte, mode *int32) error {
	if !staysInside(name) {
		return fmt.Errorf("path %q leaves the volume", name)
	}
	name = path.Clean(name)
	c.files[name] = provider.File{Path: name, Data: data, Mode: fs.FileMode(*cmp.Or(mode, c.mode)) & fs.ModePerm}
	return nil
}

func (c *content) addKeys(data map[string][]byte, items []corev1.KeyToPath, optional *bool, missing string) error {
	if len(items) == 0 {
		for key := range data {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	for _, item := range items {
		value, ok := data[item.Key]
		switch {
		case ok:
			if err := c.add(item.Path, value, item.Mode); err != nil {
				return err
			}
		case !ptr.Deref(optional, false):
			return fmt.Errorf("%s: %s", missing, item.Key)
		}
	}
	return nil
}

func (c *content) addDownward(pod *corev1.Pod, items []corev1.DownwardAPIVolumeFile, at Placement) error {
	for _, item := range items {
		var value string
		var err error
		if item.FieldRef != nil {
			value, err = fieldValue(pod, item.FieldRef.FieldPath, at)
		} else if item.ResourceFieldRef != nil {
			value, err = resourceValue(pod, "", item.ResourceFieldRef, at)
		}
		if err != nil {
			return err
		}
		if err := c.add(item.Path, []byte(value), item.Mode); err != nil {
			return err
		}
	}
	return nil
}
