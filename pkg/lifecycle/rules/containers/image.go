package containers

import (
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that the rules in this file find.
var (
	CauseImageNotFound = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-not-found", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The registry has no such image or tag",
		Fix:     "Correct the name, or push the image",
	})
	CauseImagePullUnauthorized = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-pull-unauthorized", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The registry refuses access (not final while a pull secret is missing)",
		Fix:     "Add or renew `imagePullSecrets`; check the repository's name",
	})
	CauseImagePullRateLimited = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-pull-rate-limited", Area: diagnosis.Images, Verdict: diagnosis.Failing,
		Meaning: "The registry or the kubelet limits pulls",
		Fix:     "Wait, log in, or use a mirror",
	})
	CauseRegistryUnavailable = diagnosis.Declare(diagnosis.Declaration{
		ID: "registry-unavailable", Area: diagnosis.Images, Verdict: diagnosis.Failing,
		Meaning: "The registry answers 5xx or not at all",
		Fix:     "Check it, its name and the node's route to it",
	})
	CauseImageSignatureInvalid = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-signature-invalid", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node's signature policy rejects the image",
		Fix:     "Sign the image",
	})
	CauseImageWrongPlatform = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-wrong-platform", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The image has no build for the node",
		Fix:     "Build one, or select other nodes",
	})
	CauseImagePullFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-pull-failed", Area: diagnosis.Images, Verdict: diagnosis.Failing,
		Meaning: "The pull failed in another way, or its error has expired",
		Fix:     "Read the summary",
	})
)

// pullErrors holds the wording of containerd, CRI-O and Docker; the first match wins. Status codes
// need their context, because bare digits also occur in tags, ports and digests.
var pullErrors = []struct {
	cause   diagnosis.Cause
	pattern *regexp.Regexp
}{
	{CauseImageSignatureInvalid, regexp.MustCompile(`(?i)SignatureValidationFailed|source image rejected|signature was required|invalid signature`)},
	{CauseImageWrongPlatform, regexp.MustCompile(`(?i)no match for platform|no matching manifest for|no image found in (manifest list|image index)`)},
	{CauseImagePullRateLimited, regexp.MustCompile(`(?i)too ?many ?requests|rate limit|rate exceeded|pull QPS exceeded|(status|code):? 429\b`)},
	// The kubelet lists the answer to each credential that it tried. One of them got this far.
	{CauseImageNotFound, regexp.MustCompile(`code = NotFound`)},
	{CauseImagePullUnauthorized, regexp.MustCompile(`(?i)\bunauthorized\b|403 Forbidden|access denied|\bdenied:|resource is denied|authentication required|authorization failed|no basic auth|invalid username/password|insufficient_scope|(status|code):? 40[13]\b`)},
	{CauseRegistryUnavailable, regexp.MustCompile(`(?i)RegistryUnavailable|registry is unavailable|Service Unavailable|Bad Gateway|Gateway Time-?out|Internal Server Error|(status|code):? 50[0-4]\b|connection (refused|reset|timed out)|no such host|server misbehaving|i/o timeout|handshake timeout|Client\.Timeout|deadline exceeded|network is unreachable|no route to host|name resolution|\bEOF\b`)},
	{CauseImageNotFound, regexp.MustCompile(`(?i): not found|404 Not Found|manifest unknown|name unknown|manifest for .* not found|repository (name )?not (found|known)|(status|code):? 404\b`)},
}

var quotedOrURL = regexp.MustCompile(`"[^"]*"|https?://\S+`)

func classifyPull(image, message string) diagnosis.Cause {
	// An image may be called "unauthorized" or "rate-limit".
	text := quotedOrURL.ReplaceAllString(message, "")
	if image != "" {
		text = regexp.MustCompile(`(^|[\s/])`+regexp.QuoteMeta(strings.ToValidUTF8(image, ""))).ReplaceAllString(text, " ")
	}
	for _, known := range pullErrors {
		if known.pattern.MatchString(text) {
			return known.cause
		}
	}
	return CauseImagePullFailed
}

func explainPull(p *evidence.Subject, c evidence.Container, reason, message string) diagnosis.Finding {
	image, source, said := c.Spec.Image, diagnosis.SourceStatus, text.Labelled(reason, message)
	// Before Kubernetes 1.32 a back-off does not repeat the error.
	silent := message == "" || strings.HasPrefix(message, "Back-off pulling image") && !strings.Contains(message, `": `)
	if e, ok := p.Events.Of(c.Name).WithReason("Failed").Saying("Failed to pull image").Newest(); ok && (silent || reason == "") {
		source, said, message, silent = diagnosis.SourceEvent, e.Message, e.Message, false
	}
	cause := classifyPull(image, said)
	detail := pullDetail(message)
	var f diagnosis.Finding
	switch cause {
	case CauseImageNotFound:
		f = diagnosis.Found(cause, "image %s does not exist in its registry", image).Try(setImageCommand(p, c))
	case CauseImagePullUnauthorized:
		f = unauthorizedPull(p, image)
	case CauseImagePullRateLimited:
		f = diagnosis.Found(cause, "pulls of image %s are being rate-limited", image).Try(p.WaitCommand())
	case CauseRegistryUnavailable:
		f = diagnosis.Found(cause, "node %s gets no usable answer from the registry of image %s", p.Spec.NodeName, image).Try(p.WaitCommand())
	case CauseImageSignatureInvalid:
		f = diagnosis.Found(cause, "node %s rejects the signature of image %s", p.Spec.NodeName, image).Try(p.Describe())
	case CauseImageWrongPlatform:
		f = diagnosis.Found(cause, "image %s is not built for the platform of node %s", image, p.Spec.NodeName).
			Try(diagnosis.Kubectl("", "get", "node", p.Spec.NodeName, "-L", "kubernetes.io/os,kubernetes.io/arch"))
	default:
		f = diagnosis.Found(cause, "image %s cannot be pulled", image).Try(p.Describe())
		if silent {
			f.Summary += "; the error itself is no longer in the status or events"
		} else {
			f.Summary = text.Labelled(f.Summary, text.Clip(detail, diagnosis.MaxText/2))
		}
	}
	if source == diagnosis.SourceEvent {
		reason = "Failed"
	}
	f.Evidence = append([]diagnosis.Evidence{{Source: source, Text: text.Clip(text.Labelled(reason, detail), diagnosis.MaxText)}}, f.Evidence...)
	return f
}

var pullWrapper = regexp.MustCompile(`^(?:(?:Back-off pulling image|Failed to pull image|failed to pull and unpack image|failed to resolve (?:reference|image))(?: "[^"]*")?: |ErrImagePull: |rpc error: code = \w+ desc = )+`)

// pullDetail drops the layers of wrapping that each repeat the image's name.
func pullDetail(message string) string { return pullWrapper.ReplaceAllString(message, "") }

func unauthorizedPull(p *evidence.Subject, image string) diagnosis.Finding {
	f := diagnosis.Found(CauseImagePullUnauthorized, "the registry refuses access to image %s", image)
	var secrets []string
	for _, ref := range p.Spec.ImagePullSecrets {
		secrets = append(secrets, ref.Name)
	}
	switch e, unreadable := p.Events.WithReason("FailedToRetrieveImagePullSecret").Newest(); {
	case unreadable:
		f.Summary += ", and a pull secret of the pod is missing"
		f.Permanent = false // like any Secret, it may be on its way
		f = f.Citing(e.Evidence())
	case len(secrets) == 0:
		f = f.Because(diagnosis.SourceSpec, "the pod has no imagePullSecrets; some registries also answer so for a misspelt repository")
	default:
		f = f.Because(diagnosis.SourceSpec, "imagePullSecrets: "+text.Few(secrets))
	}
	return f.Try(p.Kubectl("get", "secrets", "--field-selector", "type=kubernetes.io/dockerconfigjson"))
}

func setImageCommand(p *evidence.Subject, c evidence.Container) diagnosis.Command {
	target := "pod/" + p.Name
	if kind, name, _ := strings.Cut(p.Store.OwnerName(p.Pod), "/"); editable(kind) {
		target = strings.ToLower(kind) + "/" + name
	} else if kind != "" || podfacts.IsMirror(p.Pod) {
		return p.ShowField(".spec..image")
	}
	return p.Kubectl("set", "image", target, c.Name+"=IMAGE").Changing()
}
