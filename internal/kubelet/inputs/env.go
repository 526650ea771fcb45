package inputs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// maxValueSize is far above what an operating system passes to a process. It
// stops variables that double each other from filling the node's memory.
const maxValueSize = 4 << 20

// environment is an ordered set of variables.
type environment struct {
	vars  []provider.EnvVar
	index map[string]int
}

func (e *environment) set(v provider.EnvVar) {
	if i, ok := e.index[v.Name]; ok {
		e.vars[i] = v
		return
	}
	if e.index == nil {
		e.index = map[string]int{}
	}
	e.index[v.Name] = len(e.vars)
	e.vars = append(e.vars, v)
}

// expander expands the texts of one container within one budget of bytes.
type expander struct {
	env   environment
	spent int
}

// expand also reports whether any of the result came from a Secret.
func (x *expander) expand(s string) (value string, secret bool) {
	value = expand(s, func(name string) (string, bool) {
		i, ok := x.env.index[name]
		if !ok || x.spent > maxValueSize {
			return "", false
		}
		v := x.env.vars[i]
		x.spent += len(v.Value)
		secret = secret || v.Secret
		return v.Value, true
	})
	return value, secret
}

// Container returns c's environment, and a copy of c in which it has been
// applied to the command, the arguments and the mounts.
func (r *Resolver) Container(
	ctx context.Context, pod *corev1.Pod, c *corev1.Container, at Placement,
) (corev1.Container, []provider.EnvVar, error) {
	var x expander
	for _, v := range r.source.Services.variables(pod) {
		x.env.set(v)
	}
	for _, from := range c.EnvFrom {
		if err := r.importAll(ctx, pod.Namespace, from, &x.env); err != nil {
			return corev1.Container{}, nil, err
		}
	}
	for _, e := range c.Env {
		if e.ValueFrom == nil {
			value, secret := x.expand(e.Value)
			x.env.set(provider.EnvVar{Name: e.Name, Value: value, Secret: secret})
			continue
		}
		value, present, err := r.valueFrom(ctx, pod, c, e.ValueFrom, at)
		if err != nil {
			return corev1.Container{}, nil, err
		}
		if present {
			x.env.set(provider.EnvVar{Name: e.Name, Value: value, Secret: e.ValueFrom.SecretKeyRef != nil})
		}
	}
	spec, err := x.apply(c)
	return spec, x.env.vars, err
}

func (x *expander) apply(c *corev1.Container) (corev1.Container, error) {
	spec := *c.DeepCopy()
	spec.Env, spec.EnvFrom = nil, nil
	for _, words := range [][]string{spec.Command, spec.Args} {
		for i := range words {
			words[i], _ = x.expand(words[i])
		}
	}
	for i := range spec.VolumeMounts {
		mount := &spec.VolumeMounts[i]
		if mount.SubPathExpr == "" {
			continue
		}
		mount.SubPath, _ = x.expand(mount.SubPathExpr)
		if strings.Contains(mount.SubPath, "$(") || !staysInside(mount.SubPath) {
			return spec, fmt.Errorf("subPathExpr %q of mount %q does not give a path inside the volume",
				mount.SubPathExpr, mount.Name)
		}
		mount.SubPathExpr = ""
	}
	if x.spent > maxValueSize {
		return spec, fmt.Errorf("$(VAR) references expand to more than %d MiB", maxValueSize>>20)
	}
	return spec, nil
}

func staysInside(p string) bool {
	return p != "" && !path.IsAbs(p) && !slices.Contains(strings.Split(p, "/"), "..")
}

func (r *Resolver) importAll(ctx context.Context, namespace string, from corev1.EnvFromSource, env *environment) error {
	if ref := from.ConfigMapRef; ref != nil {
		configMap, err := r.configMap(ctx, namespace, ref.Name, ref.Optional)
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
			env.set(provider.EnvVar{Name: from.Prefix + key, Value: configMap.Data[key]})
		}
	}
	if ref := from.SecretRef; ref != nil {
		data, err := r.secretData(ctx, namespace, ref.Name, ref.Optional)
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			r.addSecretValue(string(data[key]))
			env.set(provider.EnvVar{Name: from.Prefix + key, Value: string(data[key]), Secret: true})
		}
	}
	return nil
}

func (r *Resolver) valueFrom(
	ctx context.Context, pod *corev1.Pod, c *corev1.Container, from *corev1.EnvVarSource, at Placement,
) (value string, present bool, err error) {
	switch {
	case from.FieldRef != nil:
		value, err = fieldValue(pod, from.FieldRef.FieldPath, at)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = resourceValue(pod, c.Name, from.ResourceFieldRef, at)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		configMap, err := r.configMap(ctx, pod.Namespace, ref.Name, ref.Optional)
		value, present = configMap.Data[ref.Key]
		if err == nil && !present && !ptr.Deref(ref.Optional, false) {
			err = fmt.Errorf("couldn't find key %s in ConfigMap %s/%s", ref.Key, pod.Namespace, ref.Name)
		}
		return value, present, err
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		data, err := r.secretData(ctx, pod.Namespace, ref.Name, ref.Optional)
		bytes, present := data[ref.Key]
		if err == nil && !present && !ptr.Deref(ref.Optional, false) {
			err = fmt.Errorf("couldn't find key %s in Secret %s/%s", ref.Key, pod.Namespace, ref.Name)
		}
		r.addSecretValue(string(bytes))
		return string(bytes), present, err
	default:
		return "", false, errors.New("a variable has a kind of valueFrom that this node does not know")
	}
}

// StaticCommand expands a probe's command as the kubelet does: from the
// variables whose values are written in the spec.
func StaticCommand(c *corev1.Container, command []string) []string {
	var x expander
	for _, e := range c.Env {
		x.env.set(provider.EnvVar{Name: e.Name, Value: e.Value})
	}
	expanded := make([]string, len(command))
	for i, word := range command {
		expanded[i], _ = x.expand(word)
	}
	return expanded
}
