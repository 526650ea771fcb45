package inputs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const longestTokenAge = 24 * time.Hour

type token struct {
	value   string
	renewAt time.Time
}

// token returns a token bound to the pod, renewed at 80% of its life as on a kubelet.
func (r *Resolver) token(
	ctx context.Context, pod *corev1.Pod, projection *corev1.ServiceAccountTokenProjection,
) (string, error) {
	if r.simulated {
		return "simulated-token", nil
	}
	seconds := ptr.Deref(projection.ExpirationSeconds, int64(time.Hour.Seconds()))
	key := fmt.Sprintf("%d/%s", seconds, projection.Audience)
	r.mu.Lock()
	held := r.tokens[key]
	r.mu.Unlock()
	if time.Now().Before(held.renewAt) {
		return held.value, nil
	}

	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: &seconds,
		BoundObjectRef: &authenticationv1.BoundObjectReference{
			APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID,
		},
	}}
	if projection.Audience != "" {
		request.Spec.Audiences = []string{projection.Audience}
	}
	accounts := r.source.client.Kube.CoreV1().ServiceAccounts(pod.Namespace)
	granted, err := onceAuthorized(ctx, func() (*authenticationv1.TokenRequest, error) {
		return accounts.CreateToken(ctx, cmp.Or(pod.Spec.ServiceAccountName, "default"), request, metav1.CreateOptions{})
	})
	if err != nil {
		return "", err
	}
	life := min(time.Until(granted.Status.ExpirationTimestamp.Time)/5*4, longestTokenAge)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens[key] = token{value: granted.Status.Token, renewAt: time.Now().Add(life)}
	return granted.Status.Token, nil
}
