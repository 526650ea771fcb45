package network

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// This file follows a failure from Service to Service. It does so in a loop, and the rules that it
// applies on the way follow nothing, so that the work grows only with the chain's length.

// CauseServiceMissing is the cause of a reference to a Service that is not there.
var CauseServiceMissing = diagnosis.Declare(diagnosis.Declaration{
	ID: "service-missing", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
	Meaning: "A pod, an Ingress or a webhook calls a Service that does not exist",
	Fix:     "Create the Service, or correct its name or namespace in the caller",
})

const (
	longestChain = 8
	// podsPerLink is how many of a Service's pods are explained on the way. Replicas fail alike.
	podsPerLink = 4
)

// A target is a Service, and the port that it is called on if that is known.
type target struct {
	service evidence.Key
	port    intstr.IntOrString
}

func serviceKey(namespace, name string) evidence.Key {
	return evidence.Key{Kind: evidence.ServiceKind, Namespace: namespace, Name: name}
}

// oneLink marks the rules that explain one link of a chain.
type oneLink struct {
	evidence.Rules
	// caller is the pod whose failure is being followed, if it is a pod's.
	caller *corev1.Pod
}

// isReplica reports whether the pod is the caller or one of its replicas. The caller may be nil.
func isReplica(s *evidence.Store, pod, caller *corev1.Pod) bool {
	if caller == nil || caller.Namespace != pod.Namespace {
		return false
	}
	return caller.Name == pod.Name || s.OwnerName(pod) != "" && s.OwnerName(pod) == s.OwnerName(caller)
}

// A link is a Service, and the gravest finding about it or one of its pods.
type link struct {
	target
	where   evidence.Key
	finding diagnosis.Finding
}

func (l link) phrase() string {
	switch {
	case l.finding.Cause == CauseServiceMissing:
		return "which does not exist"
	case l.where.Kind == evidence.PodKind:
		return fmt.Sprintf("which has no ready pod: %s: %s", l.where.Name, l.finding.Summary)
	}
	return "but " + l.finding.Summary
}

func (l link) next() diagnosis.Command {
	switch l.finding.Cause {
	case CauseServiceMissing:
		return diagnosis.Kubectl(l.service.Namespace, "get", "services")
	case CausePortMismatch:
		return l.service.Describe()
	}
	return l.service.Why()
}

type follower struct {
	*evidence.Reader
	caller *corev1.Pod
}

// reader starts afresh, since a chain may lead back to the object that was asked about.
func (w follower) reader() *evidence.Reader {
	return &evidence.Reader{Store: w.Store, Now: w.Now, Wants: w.Wants, Rules: oneLink{w.Rules, w.caller}}
}

func (w follower) examine(to target) link {
	l := link{target: to, where: to.service}
	typed := evidence.Get[*corev1.Service](w.Reader, evidence.ServiceKind, to.service.Namespace, to.service.Name)
	if typed == nil {
		l.finding = w.missing(to.service)
		return l
	}
	s := service{typed, w.reader()}
	if f, ok := s.lacks(to.port); ok {
		l.finding = f
		return l
	}
	report := s.backends()
	// What is wrong with another of its ports does not concern this caller.
	report.Findings = slices.DeleteFunc(report.Findings, func(f diagnosis.Finding) bool {
		return f.Cause == CausePortMismatch && !s.misroutes(to.port)
	})
	l.where, l.finding = roots.Worst(to.service, report)
	if l.finding.Cause == "" {
		l.finding = diagnosis.Found(diagnosis.CauseHealthy, "Serving")
	}
	return l
}

// missing explains a Service that is not in the store. A file that holds other Services of its
// namespace is taken to hold all of them.
func (w follower) missing(key evidence.Key) diagnosis.Finding {
	if w.Store.Absent(key) {
		return absentService(key)
	}
	others := evidence.Select[*corev1.Service](w.Store, evidence.Query{Kind: key.Kind, Namespace: key.Namespace})
	if len(others) == 0 || w.Wants != nil || w.Store.Missing.Has("services") {
		return diagnosis.Found(diagnosis.CauseUnknown, "that is not at hand")
	}
	return diagnosis.Found(CauseServiceMissing, "Service %s is not among the %s of namespace %s in the input",
		key.Name, text.Count(len(others), "Service"), key.Namespace)
}

func absentService(key evidence.Key) diagnosis.Finding {
	return diagnosis.Found(CauseServiceMissing, "Service %s does not exist in namespace %s", key.Name, key.Namespace)
}

func matches(port corev1.ServicePort, called intstr.IntOrString) bool {
	if called.Type == intstr.String {
		return port.Name == called.StrVal
	}
	return called.IntVal == 0 || port.Port == called.IntVal
}

// lacks finds that the Service has no such port. Without an address of its own it forwards nothing,
// and callers reach its pods on any port.
func (s service) lacks(called intstr.IntOrString) (diagnosis.Finding, bool) {
	direct := s.Spec.ClusterIP == corev1.ClusterIPNone || s.Spec.Type == corev1.ServiceTypeExternalName
	has := slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return matches(port, called) })
	if has || direct || called == (intstr.IntOrString{}) {
		return diagnosis.Finding{}, false
	}
	var ports []string
	for _, port := range s.Spec.Ports {
		ports = append(ports, describePort(port.Name, port.Port, port.Protocol))
	}
	return diagnosis.Found(CausePortMismatch, "it has no port %s, only %s", called.String(),
		cmp.Or(text.Few(ports), "none")), true
}

// misroutes reports whether the port that is called sends to a name that the pods lack.
func (s service) misroutes(called intstr.IntOrString) bool {
	return slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool {
		_, broken := s.unknownTarget(port, s.selected())
		return broken && matches(port, called)
	})
}

// A chain is the links from a caller to the end. One that runs in a circle has no end.
type chain struct {
	links  []link
	circle bool
}

func (c chain) last() link { return c.links[len(c.links)-1] }

func (c chain) root() *diagnosis.Root {
	end := c.last()
	if c.circle {
		end = c.links[0]
	}
	return roots.End(end.where, end.finding)
}

// follow reports false unless the first Service is known to be unwell.
func (w follower) follow(to target) (chain, bool) {
	var c chain
	for len(c.links) < longestChain {
		if slices.ContainsFunc(c.links, func(l link) bool { return l.service == to.service }) {
			c.circle = true
			break
		}
		l := w.examine(to)
		if l.finding.Verdict == diagnosis.Healthy || l.finding.Verdict == diagnosis.Unknown && l.where == to.service {
			break
		}
		c.links = append(c.links, l)
		pod, ok := w.Store.Object(l.where).(*corev1.Pod)
		if !ok {
			break
		}
		if isReplica(w.Store, pod, w.caller) {
			c.circle = true
			break
		}
		to, ok = calledBy(w.reader().Subject(pod), l.finding)
		if !ok {
			break
		}
	}
	return c, len(c.links) > 0
}

// explain adds the chain to the finding of the caller at its start.
func (c chain) explain(f diagnosis.Finding) diagnosis.Finding {
	caller := "it"
	for _, l := range c.links {
		phrase := l.phrase()
		if l.where.Kind == evidence.PodKind {
			phrase = fmt.Sprintf("which has no ready pod (%s: %s)", l.where.Name, l.finding.Cause)
		}
		f = f.Becausef(diagnosis.SourceService, "%s calls Service %s/%s, %s", caller, l.service.Namespace, l.service.Name,
			phrase)
		caller = l.where.Name
	}
	if c.circle {
		return f.Because(diagnosis.SourceService,
			"these calls run in a circle, so that none of them is known to be the cause")
	}
	f.Root = c.root()
	f.Next = append([]diagnosis.Command{c.last().next()}, f.Next...)
	return f
}

// Through adds to a finding why the Service that its object depends on is unwell, if it is.
// The port may be 0.
func Through(r *evidence.Reader, namespace, name string, port int32, f diagnosis.Finding) diagnosis.Finding {
	if _, ok := r.Rules.(oneLink); ok {
		return f
	}
	if c, ok := (follower{Reader: r}).follow(target{serviceKey(namespace, name), intstr.FromInt32(port)}); ok {
		return c.explain(f)
	}
	return f
}
