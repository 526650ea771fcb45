package inputs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// withSecret returns a Resolver that has just read the Secret "s".
func withSecret(data map[string]string) *Resolver {
	source := NewSource(nil)
	r, secret := source.ForPod(false), &corev1.Secret{Data: map[string][]byte{}}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	done := make(chan struct{})
	close(done)
	source.secrets.reads[types.NamespacedName{Name: "s"}] = &read[corev1.Secret]{began: r.since, done: done, object: secret}
	return r
}

func TestExpand(t *testing.T) {
	lookUp := func(name string) (string, bool) {
		value, ok := map[string]string{"A": "1", "REF": "$(A)", "EMPTY": ""}[name]
		return value, ok
	}
	for in, want := range map[string]string{
		"$(A)-$(A)": "1-1", "$$(A)": "$(A)", "$$$(A)": "$1", "$(REF)": "$(A)", "$(B)": "$(B)", "a$(EMPTY)b": "ab",
		"$(A": "$(A", "$(A$$": "$(A$", "$A ${A} $": "$A ${A} $", "$()": "$()", "$(A))": "1)", "$($(A))": "$($(A))", ")$(": ")$(",
	} {
		if got := expand(in, lookUp); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
}

func TestEnvironmentKeepsOrderAndTracksSecrets(t *testing.T) {
	r := withSecret(map[string]string{"password": `hunter"2`})
	r.source.Services.Apply(client.Change[corev1.Service]{New: &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "my-db"},
		Spec:       corev1.ServiceSpec{ClusterIP: "10.0.0.5", Ports: []corev1.ServicePort{{Port: 5432, Protocol: "TCP"}}},
	}})
	c := &corev1.Container{Env: []corev1.EnvVar{
		{Name: "EARLY", Value: "$(PASSWORD)"},
		{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "s"}, Key: "password"}}},
		{Name: "URL", Value: "$(PASSWORD)@$(MY_DB_SERVICE_HOST):$(MY_DB_PORT_5432_TCP_PORT)"},
		{Name: "TWICE", Value: "1"}, {Name: "TWICE", Value: "$(TWICE)2"},
	}}
	_, env, err := r.Container(t.Context(), &corev1.Pod{}, c, Placement{})
	if err != nil {
		t.Fatal(err)
	}
	want := []provider.EnvVar{
		{Name: "EARLY", Value: "$(PASSWORD)"}, {Name: "PASSWORD", Value: `hunter"2`, Secret: true},
		{Name: "URL", Value: `hunter"2@10.0.0.5:5432`, Secret: true}, {Name: "TWICE", Value: "12"},
	}
	if diff := cmp.Diff(want, env[len(env)-len(want):]); diff != "" {
		t.Error(diff)
	}
	if got := r.Redact(fmt.Sprintf("%s and %q", `hunter"2`, `hunter"2`)); got != `[redacted] and "[redacted]"` {
		t.Errorf("redacted: %s", got)
	}
}

func TestContainersThatCannotBeResolved(t *testing.T) {
	doubling := []corev1.EnvVar{{Name: "A", Value: "x"}}
	for range 64 {
		doubling = append(doubling, corev1.EnvVar{Name: "A", Value: "$(A)$(A)"})
	}
	mount := []corev1.VolumeMount{{Name: "v", SubPathExpr: "$(DIR)"}}
	missingKey := &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "s"}, Key: "k"}}
	for _, c := range []struct {
		want string
		spec corev1.Container
	}{
		{"more than 4 MiB", corev1.Container{Env: doubling}},
		{"inside the volume", corev1.Container{VolumeMounts: mount, Env: []corev1.EnvVar{{Name: "DIR", Value: "a/../.."}}}},
		{"inside the volume", corev1.Container{VolumeMounts: mount}},
		{"couldn't find key k in Secret", corev1.Container{Env: []corev1.EnvVar{{Name: "K", ValueFrom: missingKey}}}},
	} {
		if _, _, err := withSecret(nil).Container(t.Context(), &corev1.Pod{}, &c.spec, Placement{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestSecretVolume(t *testing.T) {
	volumes := func(source corev1.SecretVolumeSource) ([]provider.Volume, error) {
		source.SecretName = "s"
		pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{Secret: &source}}}}}
		return withSecret(map[string]string{"a": "1", "b": "2"}).Volumes(t.Context(), pod, Placement{})
	}
	items := []corev1.KeyToPath{{Key: "b", Path: "x/b", Mode: new(int32(0o400))}, {Key: "a", Path: "a"}, {Key: "c", Path: "c"}}
	got, err := volumes(corev1.SecretVolumeSource{Items: items, DefaultMode: new(int32(0o640)), Optional: new(true)})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]provider.File{{Path: "a", Data: []byte("1"), Mode: 0o640}, {Path: "x/b", Data: []byte("2"), Mode: 0o400}}, got[0].Files); diff != "" {
		t.Error(diff)
	}
	if _, err := volumes(corev1.SecretVolumeSource{Items: items}); err == nil || !strings.HasSuffix(err.Error(), "non-existent secret key: c") {
		t.Errorf("a missing key gives %v", err)
	}
}

func TestCredentialsGoOnlyToTheirRegistry(t *testing.T) {
	r := withSecret(map[string]string{corev1.DockerConfigJsonKey: `{"auths": {
		"https://index.docker.io/v1/": {"auth": "aHViOnA6dw=="},
		"registry.example": {"username": "any", "password": "x"},
		"registry.example/team": {"username": "team", "password": "x"},
		"registry.example:5000": {"username": "port", "password": "x"},
		"*.cloud.example": {"username": "glob", "password": "x"}}}`})
	pod := &corev1.Pod{Spec: corev1.PodSpec{ImagePullSecrets: []corev1.LocalObjectReference{{Name: "s"}}}}
	for image, want := range map[string]string{
		"busybox:1": "hub:p:w ", "library/busybox": "hub:p:w ", "docker.io/a/b": "hub:p:w ",
		"registry.example/team/app": "team:x any:x ", "registry.example/other": "any:x ", "registry.example:5000/app": "port:x ",
		"eu.cloud.example/app": "glob:x ", "a.b.cloud.example/app": "", "registry.example.net/app": "", "localhost/app": "",
	} {
		found, unusable, err := r.Credentials(t.Context(), pod, image)
		got := ""
		for _, c := range found {
			got += c.Username + ":" + c.Password + " "
		}
		if got != want || err != nil || unusable != nil {
			t.Errorf("%s gets %q (%v, %v), want %q", image, got, unusable, err, want)
		}
	}
	if _, unusable, _ := withSecret(map[string]string{"token": "x"}).Credentials(t.Context(), pod, "a"); len(unusable) != 1 {
		t.Error("a Secret of another type is not reported")
	}
}
