package network

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/dialtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// This file finds the Service that a failure names.

// FollowLog refines the finding of a container whose log says that it cannot reach a Service, if
// that Service is indeed unwell.
func FollowLog(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	if _, ok := p.Rules.(oneLink); ok || f.Root != nil {
		return f
	}
	to, ok := calledBy(p, f)
	if !ok {
		return f
	}
	c, ok := follower{p.Reader, p.Pod}.follow(to)
	if !ok {
		return f.Citing(portWarnings(p.Reader, to)...)
	}
	// A crash loop ends by itself once the Service that is on its way has come.
	if c.last().finding.Verdict == diagnosis.Waiting && !podfacts.Ended(p.Pod) {
		f.Permanent = false
	}
	return c.explain(f)
}

// portWarnings lists what may be wrong with a Service that looks well.
func portWarnings(r *evidence.Reader, to target) []diagnosis.Evidence {
	typed := evidence.Lookup[*corev1.Service](r.Store, evidence.ServiceKind, to.service.Namespace, to.service.Name)
	if typed == nil || len(typed.Spec.Selector) == 0 {
		return nil
	}
	s := service{typed, r}
	return s.undeclaredTargets(s.selected())
}

// staleFailure is how long after a pod's end the state of a Service still says something about it.
const staleFailure = 15 * time.Minute

// calledBy returns the Service that the container of the finding failed to reach.
func calledBy(p *evidence.Subject, f diagnosis.Finding) (target, bool) {
	reason, at, ok := containers.FailureLog(p, f)
	if !ok || reason.Line == "" {
		return target{}, false
	}
	failure, ok := dialtext.Parse(reason.Line, reason.Excerpt)
	if !ok {
		return target{}, false
	}
	for _, address := range failure.Addresses {
		key, exists, ok := resolve(p, address, failure.Kind)
		if ok && (!exists || p.Now.Sub(at) < staleFailure) {
			return target{key, intstr.FromInt32(address.Port)}, true
		}
	}
	return target{}, false
}

// resolve returns the Service that an address stands for, as the pod's resolver would find it.
func resolve(p *evidence.Subject, address dialtext.Address, kind dialtext.Kind) (key evidence.Key, exists, ok bool) {
	if address.IP {
		found := evidence.Find[*corev1.Service](p.Reader, evidence.Search{
			Kind: evidence.ServiceKind, ID: "service at " + address.Host, Limit: 1, Near: p.Namespace,
			Match: func(obj evidence.Object) bool {
				spec := &obj.(*corev1.Service).Spec
				return spec.ClusterIP == address.Host || slices.Contains(spec.ClusterIPs, address.Host)
			},
		})
		if len(found) == 0 {
			return key, false, false
		}
		return evidence.KeyOf(found[0]), true, true
	}
	isAlias := func(alias corev1.HostAlias) bool { return slices.Contains(alias.Hostnames, address.Host) }
	if !usesClusterDNS(p.Pod) || slices.ContainsFunc(p.Spec.HostAliases, isAlias) {
		return key, false, false
	}
	candidates, certain := servicesNamed(address.Host, p.Namespace)
	for _, key := range candidates {
		if p.Object(key) != nil {
			return key, true, true
		}
	}
	// Any other name that is no Service may well be a host outside the cluster.
	if len(candidates) == 0 || !certain && (kind != dialtext.Unresolved || !address.Sure) {
		return key, false, false
	}
	key = candidates[0]
	if certain || key.Namespace == p.Namespace {
		return key, false, true
	}
	return key, false, p.Object(evidence.Key{Kind: evidence.NamespaceKind, Name: key.Namespace}) != nil
}

func usesClusterDNS(pod *corev1.Pod) bool {
	policy := pod.Spec.DNSPolicy
	return policy == corev1.DNSClusterFirstWithHostNet || policy != corev1.DNSDefault && !pod.Spec.HostNetwork
}

var (
	publicSuffixes = []string{"com", "org", "net", "io", "local", "internal", "example", "localdomain", "lan"}
	ordinal        = regexp.MustCompile(`-\d+$`)
)

// servicesNamed lists the Services that a host name can mean, the likeliest first. It is certain to mean
// one if it has "svc" in it.
func servicesNamed(host, home string) (keys []evidence.Key, certain bool) {
	parts := strings.Split(host, ".")
	if i := slices.Index(parts, "svc"); i == 2 || i == 3 {
		// Any other ending is a cluster domain of its own, or a public name.
		certain = i == len(parts)-1 || parts[len(parts)-1] == "local"
		return []evidence.Key{serviceKey(parts[i-1], parts[i-2])}, certain
	}
	switch member := ordinal.MatchString(parts[0]); {
	case len(parts) == 1:
		return []evidence.Key{serviceKey(home, host)}, false
	case slices.Contains(publicSuffixes, parts[len(parts)-1]):
	case len(parts) == 2 && member: // a pod behind a headless Service
		return []evidence.Key{serviceKey(home, parts[1]), serviceKey(parts[1], parts[0])}, false
	case len(parts) == 2:
		return []evidence.Key{serviceKey(parts[1], parts[0])}, false
	case len(parts) == 3 && member:
		return []evidence.Key{serviceKey(parts[2], parts[1])}, false
	}
	return nil, false
}

var failedWebhook = regexp.MustCompile(
	`failed calling webhook "[^"]*".*?Post "?https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?::(\d+))?[/?"]`)

// FollowWebhook refines the finding for pods that were refused because a webhook did not answer.
func FollowWebhook(r *evidence.Reader, message string, f diagnosis.Finding) diagnosis.Finding {
	m := failedWebhook.FindStringSubmatch(message)
	if m == nil {
		return f
	}
	name, namespace := m[1], m[2]
	port, _ := strconv.ParseInt(m[3], 10, 32)
	f = Through(r, namespace, name, int32(port), f)
	key := serviceKey(namespace, name)
	// Without the Service at hand, the API server's own word for it will do.
	if f.Root == nil && r.Store.Object(key) == nil && strings.Contains(message, `service "`+name+`" not found`) {
		f.Root = roots.Of(key, absentService(key))
	}
	if f.Root == nil {
		f = f.Try(key.Why())
	}
	return f.Try(diagnosis.Kubectl("", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations"))
}
