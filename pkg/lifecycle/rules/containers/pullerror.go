package containers

import (
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// pullErrors holds the wording of containerd, CRI-O and Docker; the first match wins. Status codes
// need their context, because bare digits also occur in tags, ports and digests.
var pullErrors = []struct {
	cause   diagnosis.Cause
	phrases []string
}{
	{CauseImageSignatureInvalid, []string{
		"SignatureValidationFailed", "source image rejected", "signature was required", "invalid signature",
	}},
	{CauseImageWrongPlatform, []string{
		"no match for platform", "no matching manifest for", "no image found in manifest list",
		"no image found in image index",
	}},
	{CauseImagePullRateLimited, []string{
		"toomanyrequests", "too many requests", "rate limit", "rate exceeded", "pull QPS exceeded", "status 429",
	}},
	// The node's own store also says "not found" and "denied", after the registry has delivered.
	{CauseImagePullFailed, []string{
		"failed to extract layer", "extraction snapshot", "content store", "content digest", "/var/lib/container",
		"no space left", "read-only file system",
	}},
	// The kubelet lists the answer to each credential that it tried. One of them got this far.
	{CauseImageNotFound, []string{"code = NotFound"}},
	{CauseImagePullUnauthorized, []string{
		"unauthorized", "403 Forbidden", "access denied", " denied: ", "resource is denied", "authentication required",
		"authorization failed", "no basic auth", "invalid username/password", "insufficient_scope", "status 401",
		"status 403",
	}},
	{CauseRegistryUnavailable, []string{
		"RegistryUnavailable", "registry is unavailable", "Service Unavailable", "Bad Gateway", "Gateway Timeout",
		"Gateway Time-out", "Internal Server Error", "status 50", "connection refused", "connection reset",
		"connection timed out", "no such host", "server misbehaving", "i/o timeout", "handshake timeout", "Client.Timeout",
		"deadline exceeded", "network is unreachable", "no route to host", "name resolution", ": try again", " EOF",
	}},
	{CauseImageNotFound, []string{
		": not found", "404 Not Found", "manifest unknown", "name unknown", "manifest for ", "repository not found",
		"repository name not known", "repository name not found", "repository not known", "status 404",
	}},
}

var (
	quotedOrURL = regexp.MustCompile(`"[^"]*"|https?://\S+`)
	statusCode  = regexp.MustCompile(`(?i)(?:status|code):? (\d{3})\b`)
	// pullWrapper matches the layers of wrapping that each repeat the image's name.
	pullWrapper = regexp.MustCompile(`(?:Back-off pulling image|Failed to (?:pull|inspect) image|failed to pull and unpack image|` +
		`failed to resolve (?:reference|image))(?: "[^"]*")?: |ErrImagePull: |rpc error: code = \w+ desc = `)
)

func classifyPull(image, message string) diagnosis.Cause {
	// CRI-O lists its mirrors' answers first. Their refusal is not final while the registry has given none.
	const afterMirrors = "]): "
	if strings.Contains(message, afterMirrors) &&
		classifyPull(image, errtext.After(message, afterMirrors)) == CauseRegistryUnavailable {
		return CauseRegistryUnavailable
	}
	// An image may be called "unauthorized" or "rate-limit".
	words := " " + quotedOrURL.ReplaceAllString(message, "")
	if image != "" {
		words = strings.NewReplacer(" "+image, " ", "/"+image, " ").Replace(words)
	}
	if m := statusCode.FindStringSubmatch(words); m != nil {
		words += " status " + m[1]
	}
	for _, known := range pullErrors {
		if errtext.Mentions(words, known.phrases...) {
			return known.cause
		}
	}
	return CauseImagePullFailed
}
