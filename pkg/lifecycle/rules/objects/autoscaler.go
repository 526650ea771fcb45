package objects

import (
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a HorizontalPodAutoscaler.
var (
	CauseTargetMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "hpa-target-missing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The workload that the HorizontalPodAutoscaler is to scale does not exist",
		Fix:     "Correct `scaleTargetRef`",
	})
	CauseRequestMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "hpa-request-missing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "It scales by the use of a resource that a container does not request",
		Fix:     "Give every container a request for that resource",
	})
	CauseNoMetrics = diagnosis.Declare(diagnosis.Declaration{
		ID: "hpa-no-metrics", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "It cannot read the metric that it scales by",
		Fix:     "Install or repair metrics-server or the metrics adapter, or correct the metric's name",
	})
	CauseCannotScale = diagnosis.Declare(diagnosis.Declaration{
		ID: "hpa-cannot-scale", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "It cannot read or change its workload's scale, or shares its pods with another autoscaler",
		Fix:     "Read the message",
	})
)

// ExplainAutoscaler is the rule for a HorizontalPodAutoscaler. It is well if it is able to scale.
var ExplainAutoscaler = ruleFor(func(r *evidence.Reader, hpa *autoscalingv2.HorizontalPodAutoscaler) evidence.Report {
	ref := hpa.Spec.ScaleTargetRef
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	a := autoscaler{hpa, r, evidence.Key{Kind: kind, Namespace: hpa.Namespace, Name: ref.Name}}
	state := fmt.Sprintf("%d of at most %s", hpa.Status.CurrentReplicas, text.Count(hpa.Spec.MaxReplicas, "replica"))
	return only(state, a.explain())
})

type autoscaler struct {
	*autoscalingv2.HorizontalPodAutoscaler
	*evidence.Reader
	target evidence.Key
}

// firstMetrics is how long new pods may take to show in the metrics.
const firstMetrics = 2 * time.Minute

func (a autoscaler) explain() diagnosis.Finding {
	next := describe(a.HorizontalPodAutoscaler)
	able, active := a.condition(autoscalingv2.AbleToScale), a.condition(autoscalingv2.ScalingActive)
	unable := able.Status == corev1.ConditionFalse
	notFound := unable && errtext.Mentions(able.Message, `" not found`) && a.Object(a.target) == nil
	if notFound || a.Absent(a.target) {
		return diagnosis.Found(CauseTargetMissing, "it is to scale %s %q, which does not exist", a.target.Kind.Kind,
			a.target.Name).
			Citing(cite(able)).Try(diagnosis.Kubectl(a.Namespace, "get", evidence.TypeName(a.target.Kind)))
	}
	switch {
	case ptr.Deref(a.Status.ObservedGeneration, a.Generation) < a.Generation, !unable && active.Status == "":
		return unobserved(a.HorizontalPodAutoscaler)
	case unable:
		return a.cannotScale(CauseCannotScale, able).Try(next)
	case active.Reason == "ScalingDisabled":
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, "it rests while %s is scaled to 0", a.target).
			Citing(cite(active)).Try(next)
	case errtext.Mentions(active.Message, "missing request for"):
		edit := diagnosis.Kubectl(a.Namespace, "edit", a.target.String()).Changing()
		return a.cannotScale(CauseRequestMissing, active).Try(edit)
	case active.Status == corev1.ConditionFalse && errtext.Mentions(active.Reason, "Metric"):
		return a.withoutMetrics(active).Try(next)
	case active.Status != corev1.ConditionTrue:
		return a.cannotScale(CauseCannotScale, active).Try(next)
	}
	if limited := a.condition(autoscalingv2.ScalingLimited); limited.Reason == "TooManyReplicas" {
		const summary = "Scaling %s, which is held at its maxReplicas of %d"
		return diagnosis.Found(diagnosis.CauseHealthy, summary, a.target, a.Spec.MaxReplicas).Citing(cite(limited))
	}
	return diagnosis.Found(diagnosis.CauseHealthy, "Scaling %s", a.target)
}

type autoscalerCondition = autoscalingv2.HorizontalPodAutoscalerCondition

func (a autoscaler) condition(kind autoscalingv2.HorizontalPodAutoscalerConditionType) autoscalerCondition {
	for _, c := range a.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return autoscalerCondition{}
}

func cite(c autoscalerCondition) diagnosis.Evidence {
	return diagnosis.Evidence{Source: diagnosis.SourceStatus, Text: text.Labelled(c.Reason, c.Message)}
}

func (a autoscaler) cannotScale(cause diagnosis.Cause, c autoscalerCondition) diagnosis.Finding {
	return diagnosis.Found(cause, "it cannot scale %s: %s", a.target, reasonIn(c)).Citing(cite(c))
}

func reasonIn(c autoscalerCondition) string {
	return errtext.Gist(errtext.After(c.Message, "compute the replica count: ", "current scale: "))
}

// lackingRequest names a container of the target's pods that lacks a request which a metric needs.
// Without metrics the controller never gets as far as saying so.
func (a autoscaler) lackingRequest() string {
	rollout, ok := evidence.RolloutOf(a.Object(a.target))
	if !ok {
		return ""
	}
	for _, pod := range evidence.List[*corev1.Pod](a.Reader, rollout.Pods) {
		for _, metric := range a.Spec.Metrics {
			if metric.Resource == nil || metric.Resource.Target.AverageUtilization == nil || pod.Spec.Resources != nil {
				continue
			}
			for _, c := range pod.Spec.Containers {
				if _, has := c.Resources.Requests[metric.Resource.Name]; !has {
					return fmt.Sprintf("container %s also needs a request for %s", c.Name, metric.Resource.Name)
				}
			}
		}
	}
	return ""
}

func (a autoscaler) withoutMetrics(active autoscalerCondition) diagnosis.Finding {
	f := diagnosis.Found(CauseNoMetrics, "it cannot read its metric: %s", reasonIn(active))
	if lack := a.lackingRequest(); lack != "" {
		f = diagnosis.Found(CauseNoMetrics, "%s; %s", f.Summary, lack)
	}
	f = f.Citing(cite(active))
	if !errtext.Mentions(active.Message, "no metrics returned", "did not receive metrics", "no pods returned") {
		if active.Reason == "FailedGetResourceMetric" || active.Reason == "FailedGetContainerResourceMetric" {
			return throughAPI(a.Reader, "v1beta1.metrics.k8s.io", f)
		}
		return f.Try(diagnosis.Kubectl("", "get", "apiservices"))
	}
	// The metrics API answers, and has nothing on these pods.
	if target := a.Object(a.target); target != nil {
		report, _ := a.Explain(target)
		if where, worst := roots.Worst(a.target, report); worst.Verdict == diagnosis.Failing {
			f.Root = roots.End(where, worst)
			return f.Try(a.target.Why())
		}
	}
	if a.Now.Sub(active.LastTransitionTime.Time) < firstMetrics {
		return f.As(diagnosis.Waiting)
	}
	return f
}
