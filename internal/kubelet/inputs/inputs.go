// Package inputs resolves what a pod takes from the cluster: its environment,
// the content of its volumes and its pull secrets.
package inputs

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// shortestSecret keeps a value such as "1" from blanking out every message.
const shortestSecret = 4

// Source is shared by all pods of a process.
type Source struct {
	Services   *Services
	client     *client.Client
	secrets    *objects[corev1.Secret]
	configMaps *objects[corev1.ConfigMap]
}

// NewSource returns a Source that reads through c.
func NewSource(c *client.Client) *Source {
	return &Source{
		Services: &Services{}, client: c, secrets: newObjects(c, client.Secrets), configMaps: newObjects(c, client.ConfigMaps),
	}
}

// Through returns a Source with the same Services that reads with c's identity.
func (s *Source) Through(c *client.Client) *Source {
	if c == s.client {
		return s
	}
	other := NewSource(c)
	other.Services = s.Services
	return other
}

// Placement is what the downward API tells a pod about where it runs.
type Placement struct {
	HostIP      string
	PodIPs      []string
	Allocatable corev1.ResourceList
}

// Resolver resolves the inputs of one pod. It is safe for concurrent use.
type Resolver struct {
	source *Source
	since  time.Time
	// simulated pods get no real service-account token.
	simulated bool

	mu           sync.Mutex
	tokens       map[string]token
	secretValues []string
}

// ForPod returns the Resolver of a pod that has just been seen.
func (s *Source) ForPod(simulated bool) *Resolver {
	return &Resolver{source: s, since: time.Now(), simulated: simulated, tokens: map[string]token{}}
}

// Redact hides the Secret values that were given to the pod. A backend may
// quote them in an error.
func (r *Resolver) Redact(message string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range r.secretValues {
		message = strings.ReplaceAll(message, value, "[redacted]")
	}
	return message
}

func (r *Resolver) addSecretValue(value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value = strings.TrimSpace(value)
	if len(value) >= shortestSecret && !slices.Contains(r.secretValues, value) {
		quoted := strconv.Quote(value)
		r.secretValues = append(r.secretValues, value, quoted[1:len(quoted)-1])
		// Longest first, in case one value is part of another.
		slices.SortFunc(r.secretValues, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
}

// secretData returns nil for an optional Secret that does not exist.
func (r *Resolver) secretData(ctx context.Context, namespace, name string, optional *bool) (map[string][]byte, error) {
	secret, err := r.source.secrets.get(ctx, namespace, name, r.since)
	if err != nil {
		return nil, unlessOptional(err, optional, "secret", name)
	}
	return secret.Data, nil
}

// configMap returns an empty object for an optional ConfigMap that does not exist.
func (r *Resolver) configMap(ctx context.Context, namespace, name string, optional *bool) (*corev1.ConfigMap, error) {
	configMap, err := r.source.configMaps.get(ctx, namespace, name, r.since)
	if err != nil {
		return &corev1.ConfigMap{}, unlessOptional(err, optional, "configmap", name)
	}
	return configMap, nil
}

// unlessOptional words a missing object as the kubelet does.
func unlessOptional(err error, optional *bool, kind, name string) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case ptr.Deref(optional, false):
		return nil
	default:
		return apierrors.NewNotFound(corev1.Resource(kind), name)
	}
}
