// Package roots points a finding to the thing that its pod shares with others, so that all who fail
// on one node, image, claim or Secret can be shown together.
package roots

import (
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// imageKind is the kind of a root that is no object of the API.
const imageKind = "Image"

// Of makes a root of an object and its own finding.
func Of(key evidence.Key, f diagnosis.Finding) *diagnosis.Root {
	return &diagnosis.Root{
		Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name, Cause: f.Cause, Summary: f.Summary,
	}
}

// In says that the finding's cause lies in an object, of which the format says what is wrong.
func In(f diagnosis.Finding, key evidence.Key, format string, args ...any) diagnosis.Finding {
	f.Root = Of(key, diagnosis.Found(f.Cause, format, args...))
	return f
}

// InNode is [In] for the pod's node, and a summary that is about the node already.
func InNode(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	if p.Spec.NodeName != "" {
		f.Root = Of(evidence.NodeKey(p.Spec.NodeName), f)
	}
	return f
}

// InImage is [In] for an image, and a summary that is about the image already.
func InImage(f diagnosis.Finding, image string) diagnosis.Finding {
	f.Root = &diagnosis.Root{Kind: imageKind, Name: image, Cause: f.Cause, Summary: f.Summary}
	return f
}

// End returns the end of a chain that has reached an object with this finding. An image, or a Secret
// that is not there, has no diagnosis to look at, so a chain ends at the pod that needs it.
func End(key evidence.Key, f diagnosis.Finding) *diagnosis.Root {
	if f.Root == nil || f.Root.Kind == imageKind || f.Root.Kind == "Secret" || f.Root.Kind == "ConfigMap" {
		return Of(key, f)
	}
	return f.Root
}

// Worst returns the worst finding in the report on an object, and the object or pod that has it.
// Among equals it takes the one with most evidence, which is the pod whose log was read.
func Worst(key evidence.Key, report evidence.Report) (evidence.Key, diagnosis.Finding) {
	var worst diagnosis.Finding
	worse := func(f diagnosis.Finding) bool { return f.Verdict.Compare(worst.Verdict) > 0 }
	for _, f := range report.Findings {
		if worse(f) {
			worst = f
		}
	}
	for _, pod := range report.Pods {
		for _, f := range pod.Findings {
			fuller := key.Kind == evidence.PodKind && f.Verdict == worst.Verdict && len(f.Evidence) > len(worst.Evidence)
			if worse(f) || fuller {
				key, worst = evidence.KeyOf(pod.Pod), f
			}
		}
	}
	return key, worst
}
