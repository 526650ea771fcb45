package inputs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const dockerHub = "docker.io"

type registryLogin struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Auth     string `json:"auth"`
}

// Credentials returns the pod's logins for image, most specific first, and the
// names of the pull secrets that are missing or malformed.
func (r *Resolver) Credentials(
	ctx context.Context, pod *corev1.Pod, image string,
) (found []provider.Credential, unusable []string, err error) {
	for _, ref := range pod.Spec.ImagePullSecrets {
		if ref.Name == "" {
			continue
		}
		data, err := r.secretData(ctx, pod.Namespace, ref.Name, nil)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return nil, nil, err
		}
		logins := parseLogins(data)
		if logins == nil {
			unusable = append(unusable, ref.Name)
		}
		for _, server := range slices.Sorted(maps.Keys(logins)) {
			if registryMatches(server, image) {
				credential := logins[server].credential(server)
				r.addSecretValue(credential.Password)
				found = append(found, credential)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b provider.Credential) int {
		_, pathA := splitServer(a.Server)
		_, pathB := splitServer(b.Server)
		return cmp.Compare(len(pathB), len(pathA))
	})
	return found, unusable, nil
}

func parseLogins(data map[string][]byte) map[string]registryLogin {
	var config struct {
		Auths map[string]registryLogin `json:"auths"`
	}
	if json.Unmarshal(data[corev1.DockerConfigJsonKey], &config) != nil &&
		json.Unmarshal(data[corev1.DockerConfigKey], &config.Auths) != nil {
		return nil
	}
	return config.Auths
}

func (l registryLogin) credential(server string) provider.Credential {
	if pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(l.Auth, "=")); err == nil && len(pair) > 0 {
		l.Username, l.Password, _ = strings.Cut(string(pair), ":")
	}
	return provider.Credential{Server: server, Username: l.Username, Password: l.Password}
}

// registryMatches follows the kubelet: the same port, host labels that match
// one by one as globs, and a path that the image's starts with.
func registryMatches(server, image string) bool {
	pattern, prefix := splitServer(server)
	host, repository, _ := strings.Cut(image, "/")
	if repository == "" || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, repository = dockerHub, image
	}
	pattern, wantPort, _ := strings.Cut(pattern, ":")
	host, port, _ := strings.Cut(canonicalHost(host), ":")
	sameLabel := func(glob, label string) bool {
		matched, _ := path.Match(glob, label)
		return matched
	}
	return port == wantPort && strings.HasPrefix(repository, prefix) &&
		slices.EqualFunc(strings.Split(pattern, "."), strings.Split(host, "."), sameLabel)
}

func splitServer(server string) (host, prefix string) {
	host, prefix, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
		prefix = rest
	}
	return canonicalHost(host), prefix
}

func canonicalHost(host string) string {
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}
