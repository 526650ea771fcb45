package containers

import (
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a container that lacks its image.
var (
	CauseImagePulling = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-pulling", Area: diagnosis.Images, Verdict: diagnosis.Waiting,
		Meaning: "The pull is under way",
		Fix:     "Wait; shrink or pre-pull the image",
	})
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
	CauseInvalidImageName = diagnosis.Declare(diagnosis.Declaration{
		ID: "invalid-image-name", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The name is not a valid reference",
		Fix:     "Correct it",
	})
	CauseImageNeverPull = diagnosis.Declare(diagnosis.Declaration{
		ID: "image-never-pull", Area: diagnosis.Images, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The image is not on the node and may not be pulled",
		Fix:     "Load it, or change `imagePullPolicy`",
	})
)

func pulling(p *evidence.Subject, c evidence.Container, pull evidence.Event) diagnosis.Finding {
	return diagnosis.Found(CauseImagePulling, "node %s has been pulling image %s for %s",
		p.Spec.NodeName, c.Spec.Image, evidence.Span(pull.Last, p.Now)).Citing(pull.Evidence()).Try(p.WaitCommand())
}

func invalidImage(p *evidence.Subject, c evidence.Container, message string) diagnosis.Finding {
	f := diagnosis.Found(CauseInvalidImageName, "%q is not a valid image name", c.Spec.Image).
		Saying(errtext.After(message, `": `))
	return roots.InImage(f, c.Spec.Image).Try(setImageCommand(p, c))
}

func imageNotOnNode(p *evidence.Subject, c evidence.Container) diagnosis.Finding {
	node := p.Spec.NodeName
	f := diagnosis.Found(CauseImageNeverPull, "image %s is not on node %s, and imagePullPolicy is Never", c.Spec.Image, node).
		Try(diagnosis.Kubectl("", "get", "node", node, "-o", "jsonpath={.status.images[*].names}"))
	return roots.InImage(f, c.Spec.Image)
}

// pulledImage is the container's image, unless the message is about that of an image volume.
func pulledImage(p *evidence.Subject, c evidence.Container, message string) string {
	for _, v := range p.Spec.Volumes {
		if v.Image != nil && strings.Contains(message, v.Image.Reference+`"`) {
			return v.Image.Reference
		}
	}
	return c.Spec.Image
}

func failedPulls(p *evidence.Subject, c evidence.Container) evidence.Events {
	return p.Events.Of(c.Name).WithReason("Failed").Saying("Failed to pull image")
}

// explainPull takes the reason and message of a waiting container. Where they say nothing, it reads the events.
func explainPull(p *evidence.Subject, c evidence.Container, reason, message string) diagnosis.Finding {
	source := diagnosis.SourceStatus
	// Before Kubernetes 1.32 a back-off does not repeat the error.
	silent := message == "" || strings.HasPrefix(message, "Back-off pulling image") && !strings.Contains(message, `": `)
	if e, ok := failedPulls(p, c).Newest(); ok && silent {
		source, reason, message, silent = diagnosis.SourceEvent, e.Reason, e.Message, false
	}
	image := pulledImage(p, c, message)
	f := pullFailure(p, c, image, classifyPull(image, text.Labelled(reason, message)))
	detail := pullWrapper.ReplaceAllString(message, "")
	switch {
	case f.Cause == CauseImageNotFound:
		f = f.Saying(notFoundWords.FindString(detail))
	case !silent:
		f = f.Saying(detail)
	case f.Cause == CauseImagePullFailed:
		f = f.Adding("; ", "the error itself is no longer in the status or events")
	}
	return roots.InImage(citingFirst(f, source, text.Labelled(reason, detail)), image)
}

func pullFailure(p *evidence.Subject, c evidence.Container, image string, cause diagnosis.Cause) diagnosis.Finding {
	node := p.Spec.NodeName
	switch cause {
	case CauseImageNotFound:
		f := diagnosis.Found(cause, "image %s does not exist in its registry", image)
		if image != c.Spec.Image {
			return f.Try(p.ShowField(".spec.volumes"))
		}
		return f.Try(setImageCommand(p, c))
	case CauseImagePullUnauthorized:
		return unauthorizedPull(p, image)
	case CauseImagePullRateLimited:
		return diagnosis.Found(cause, "pulls of image %s are being rate-limited", image).Try(p.WaitCommand())
	case CauseRegistryUnavailable:
		return diagnosis.Found(cause, "node %s gets no usable answer from the registry of image %s", node, image).
			Try(p.WaitCommand())
	case CauseImageSignatureInvalid:
		return diagnosis.Found(cause, "node %s rejects the signature of image %s", node, image).Try(p.Describe())
	case CauseImageWrongPlatform:
		return diagnosis.Found(cause, "image %s is not built for the platform of node %s", image, node).
			Try(diagnosis.Kubectl("", "get", "node", node, "-L", "kubernetes.io/os,kubernetes.io/arch"))
	}
	return diagnosis.Found(cause, "image %s cannot be pulled", image).Try(p.Describe())
}

var (
	// notFoundWords is all of such a message that does not repeat the image's name.
	notFoundWords = regexp.MustCompile(`(?i)manifest unknown|name unknown|not found`)
	unreadSecrets = regexp.MustCompile(`pull secrets \(([^)]*)\)`)
)

func unauthorizedPull(p *evidence.Subject, image string) diagnosis.Finding {
	f := diagnosis.Found(CauseImagePullUnauthorized, "the registry refuses access to image %s", image)
	var names []string
	for _, ref := range p.Spec.ImagePullSecrets {
		names = append(names, ref.Name)
	}
	e, unread := p.Events.WithReason("FailedToRetrieveImagePullSecret").Newest()
	switch {
	case unread:
		which := "a pull secret of the pod"
		if m := unreadSecrets.FindStringSubmatch(e.Message); m != nil {
			which = "its pull secret " + m[1]
		}
		f = f.Adding(", and ", which+" is missing").Citing(e.Evidence())
		f.Permanent = false // like any Secret, it may be on its way
	case len(names) == 0:
		f = f.Because(diagnosis.SourceSpec,
			"the pod has no imagePullSecrets; some registries also answer so for a misspelt repository")
	default:
		f = f.Because(diagnosis.SourceSpec, "imagePullSecrets: "+text.Few(names))
	}
	return f.Try(p.Kubectl("get", "secrets", "--field-selector", "type=kubernetes.io/dockerconfigjson"))
}

func setImageCommand(p *evidence.Subject, c evidence.Container) diagnosis.Command {
	target, editable := editableOwner(p)
	if !editable {
		if p.Store.OwnerName(p.Pod) != "" || podfacts.IsMirror(p.Pod) {
			return p.ShowField(".spec..image")
		}
		target = "pod/" + p.Name
	}
	return p.Kubectl("set", "image", target, c.Name+"=IMAGE").Changing()
}
