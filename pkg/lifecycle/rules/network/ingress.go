package network

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// The causes of an Ingress, beside those of its Services.
var (
	CauseIngressTLSMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "ingress-tls-missing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The Secret with the Ingress's certificate does not exist",
		Fix:     "Create it, or see why its issuer has not",
	})
	CauseIngressClassMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "ingress-class-missing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The Ingress has no address, and names an IngressClass that does not exist",
		Fix:     "Correct `ingressClassName`, or install that controller",
	})
)

// IngressKind is the kind that [ExplainIngress] explains.
var IngressKind = schema.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}

var ingressClassKind = schema.GroupKind{Group: networkingv1.GroupName, Kind: "IngressClass"}

// ExplainIngress is the rule for an Ingress. It is well if each of its routes leads to a ready pod.
func ExplainIngress(r *evidence.Reader, obj evidence.Object) evidence.Report {
	ingress, ok := obj.(*networkingv1.Ingress)
	if !ok || obj.GetDeletionTimestamp() != nil {
		return workload.ExplainAny(r, obj)
	}
	var found []diagnosis.Finding
	routes := routesOf(ingress)
	for _, route := range routes {
		if f, ok := route.problem(r); ok {
			found = append(found, f)
		}
	}
	found = append(found, missingCertificates(r, ingress)...)
	if found != nil {
		return evidence.Report{Findings: found}
	}
	well := diagnosis.Found(diagnosis.CauseHealthy, "Serving: %s with ready pods", text.Count(len(routes), "backend"))
	class := evidence.Key{Kind: ingressClassKind, Name: ptr.Deref(ingress.Spec.IngressClassName, "")}
	switch addresses := ingress.Status.LoadBalancer.Ingress; {
	case len(addresses) > 0:
		well.Summary += ", at " + cmp.Or(addresses[0].Hostname, addresses[0].IP)
	case class.Name != "" && r.Absent(class):
		well = diagnosis.Found(CauseIngressClassMissing, "it has no address, and its IngressClass %q does not exist",
			class.Name).
			Try(diagnosis.Kubectl("", "get", "ingressclasses"))
	default:
		well = withoutAddress(r, obj, well)
	}
	return evidence.Report{Findings: well.Alone()}
}

// A route is the first host and path that lead to one port of a Service.
type route struct {
	from string
	to   target
}

func routesOf(ingress *networkingv1.Ingress) []route {
	var routes []route
	add := func(from string, backend *networkingv1.IngressServiceBackend) {
		// The AWS controller takes this port name for an action in an annotation.
		if backend == nil || backend.Port.Name == "use-annotation" {
			return
		}
		to := target{service: serviceKey(ingress.Namespace, backend.Name), port: intstr.FromInt32(backend.Port.Number)}
		if backend.Port.Name != "" {
			to.port = intstr.FromString(backend.Port.Name)
		}
		if !slices.ContainsFunc(routes, func(r route) bool { return r.to == to }) {
			routes = append(routes, route{from, to})
		}
	}
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			add(cmp.Or(rule.Host, "*")+path.Path, path.Backend.Service)
		}
	}
	if ingress.Spec.DefaultBackend != nil {
		add("its default backend", ingress.Spec.DefaultBackend.Service)
	}
	return routes
}

func (route route) problem(r *evidence.Reader) (diagnosis.Finding, bool) {
	first := follower{Reader: r}.examine(route.to)
	if first.finding.Verdict == diagnosis.Healthy {
		return diagnosis.Finding{}, false
	}
	name := route.to.service.Name
	f := diagnosis.Found(first.finding.Cause, "%s goes to Service %s, %s", route.from, name, first.phrase()).
		As(first.finding.Verdict).In(first.finding.Container).Citing(first.finding.Evidence...)
	f.Permanent = first.finding.Permanent
	if f.Cause != diagnosis.CauseUnknown {
		f.Root = roots.End(first.where, first.finding)
	}
	if chain, ok := (follower{Reader: r}).follow(route.to); ok {
		f.Root = chain.root()
	}
	return f.Try(first.next()), true
}

func missingCertificates(r *evidence.Reader, ingress *networkingv1.Ingress) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, tls := range ingress.Spec.TLS {
		key := evidence.Key{Kind: evidence.SecretKind, Namespace: ingress.Namespace, Name: tls.SecretName}
		if key.Name == "" || !r.Absent(key) {
			continue
		}
		f := diagnosis.Found(CauseIngressTLSMissing, "its certificate is to be in Secret %q, which does not exist",
			key.Name).
			Because(diagnosis.SourceSpec, "spec.tls for "+cmp.Or(text.Few(tls.Hosts), "every host"))
		next := diagnosis.Kubectl(key.Namespace, "get", "secrets", "--field-selector", "type=kubernetes.io/tls")
		issuer := cmp.Or(ingress.Annotations["cert-manager.io/issuer"], ingress.Annotations["cert-manager.io/cluster-issuer"])
		if issuer != "" {
			next = diagnosis.Kubectl(key.Namespace, "vk", "pod", "why", "certificate.cert-manager.io/"+key.Name)
		}
		found = append(found, roots.In(f.Try(next), key, "Secret %q does not exist", key.Name))
	}
	return found
}
