package containers

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func TestClassifyPull(t *testing.T) {
	for _, c := range []struct {
		image, message string
		want           diagnosis.Cause
	}{
		{"r.example:429/a:503", `failed to resolve reference "r.example:429/a:503": r.example:429/a:503: not found`, CauseImageNotFound},
		{"unauthorized", `failed to resolve reference "docker.io/library/unauthorized:latest": docker.io/library/unauthorized:latest: not found`, CauseImageNotFound},
		{"a", "initializing source docker://a:1: reading manifest 1 in r.example/a: manifest unknown", CauseImageNotFound},
		{"a", "reading manifest 1 in docker.io/library/a: requested access to the resource is denied", CauseImagePullUnauthorized},
		{"a", `[rpc error: code = NotFound desc = failed to resolve reference "r.example/a:1": r.example/a:1: not found, failed to authorize: 401 Unauthorized]`, CauseImageNotFound},
		{"a", "unable to retrieve auth token: invalid username/password", CauseImagePullUnauthorized},
		{"a", "failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden", CauseImagePullUnauthorized},
		{"a", "failed to authorize: failed to fetch oauth token: unexpected status: 503 Service Unavailable", CauseRegistryUnavailable},
		{"a", "toomanyrequests: You have reached your unauthenticated pull rate limit", CauseImagePullRateLimited},
		{"a", `pinging container registry r.example: Get "https://r.example/v2/": dial tcp: lookup r.example: no such host`, CauseRegistryUnavailable},
		{"a", "Source image rejected: A signature was required, but no signature exists", CauseImageSignatureInvalid},
		{"a", "tls: failed to verify certificate: x509: certificate signed by unknown authority", CauseImagePullFailed},
		{"a", "rpc error: code = NotFound desc = failed to get reader from content store: content digest sha256:1: not found", CauseImagePullFailed},
		{"a", "failed to extract layer sha256:1: mkdir /x: permission denied: unknown", CauseImagePullFailed},
		{"a", "(Mirrors also failed: [m.example/a:1: unauthorized]): r.example/a:1: dial tcp 10.1.1.1:443: i/o timeout", CauseRegistryUnavailable},
		{"a", "write /var/lib/containerd/x: no space left on device", CauseImagePullFailed},
	} {
		if got := classifyPull(c.image, c.message); got != c.want {
			t.Errorf("%s: got %s, want %s", c.message, got, c.want)
		}
	}
}
