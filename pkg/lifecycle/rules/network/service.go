// Package network explains Services and Ingresses, and follows a failure into the Service that it names.
package network

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// CausePortMismatch is found in a Service, and in those who call it on a port that it lacks.
var CausePortMismatch = diagnosis.Declare(diagnosis.Declaration{
	ID: "service-port-mismatch", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
	Meaning: "The Service sends to a port name that its pods lack, or lacks the port that it is called on",
	Fix:     "Correct the Service's `port` or `targetPort`, or the caller",
})

// service is a Service under diagnosis.
type service struct {
	*corev1.Service
	*evidence.Reader
}

func (s service) kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(s.Namespace, args...)
}

func (s service) describe() diagnosis.Command { return s.kubectl("describe", "service", s.Name) }

// ExplainService is the rule for a Service. It is well if each of its ports leads to a ready pod.
func ExplainService(r *evidence.Reader, obj evidence.Object) evidence.Report {
	typed, ok := obj.(*corev1.Service)
	if !ok || obj.GetDeletionTimestamp() != nil {
		return workload.ExplainAny(r, obj)
	}
	s := service{typed, r}
	report := s.backends()
	if report.Verdict() == diagnosis.Healthy && s.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		len(s.Status.LoadBalancer.Ingress) == 0 {
		report.Findings = withoutAddress(r, obj, report.Findings[0]).Alone()
	}
	return report
}

// backends says whether a caller inside the cluster gets through.
func (s service) backends() evidence.Report {
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		f := diagnosis.Found(diagnosis.CauseHealthy, "an alias for %s, which is not checked", s.Spec.ExternalName)
		return evidence.Report{Findings: f.Alone()}
	}
	if len(s.Spec.Selector) == 0 {
		return s.byEndpoints()
	}
	pods := s.selected()
	if len(pods) == 0 {
		return s.withoutPods()
	}
	ready := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !inService(pod) })
	report := evidence.Report{State: fmt.Sprintf("%d of %s ready", len(ready), text.Count(len(pods), "pod"))}
	serving, unwell := s.examine(slices.Concat(ready, slices.DeleteFunc(slices.Clone(pods), inService)))
	if !serving {
		report.Pods = unwell
		ready = pods
	}
	for _, port := range s.Spec.Ports {
		if f, ok := s.unknownTarget(port, ready); ok {
			report.Findings = append(report.Findings, f)
		}
	}
	if report.Findings == nil && report.Pods == nil {
		report.Findings = s.healthy(report.State, pods, ready).Alone()
	}
	return report
}

func (s service) query() evidence.Query {
	return evidence.Query{Kind: evidence.PodKind, Namespace: s.Namespace, Labels: labels.FormatLabels(s.Spec.Selector)}
}

// selected returns the pods that could be endpoints. The slice is shared.
func (s service) selected() []*corev1.Pod {
	q := s.query()
	s.Ask(q)
	return evidence.Remember(s.Store, "live pods "+q.Namespace+" "+q.Labels, func() []*corev1.Pod {
		return slices.DeleteFunc(evidence.Select[*corev1.Pod](s.Store, q), podfacts.Ended)
	})
}

func inService(pod *corev1.Pod) bool { return podfacts.Ready(pod) && pod.DeletionTimestamp == nil }

// examine explains pods until one serves. Being ready is not enough: a pod in a crash loop is so
// for a moment in each round, and one on a lost node until that is noticed.
func (s service) examine(pods []*corev1.Pod) (serving bool, unwell []evidence.PodReport) {
	if _, ok := s.Rules.(oneLink); ok {
		pods = pods[:min(len(pods), podsPerLink)]
	}
	for _, pod := range pods {
		report, ok := s.ExplainPod(pod)
		if !ok {
			continue
		}
		harmful := slices.ContainsFunc(report.Findings, func(f diagnosis.Finding) bool {
			declaration, _ := f.Cause.Declaration()
			return f.Verdict != diagnosis.Healthy && declaration.Area != diagnosis.Resizing
		})
		if inService(pod) && !harmful {
			return true, nil
		}
		unwell = append(unwell, report)
	}
	return false, unwell
}

func (s service) healthy(state string, pods, ready []*corev1.Pod) diagnosis.Finding {
	f := diagnosis.Found(diagnosis.CauseHealthy, "Serving: %s", state).Citing(s.undeclaredTargets(ready)...)
	if len(ready) < len(pods) {
		f = f.Try(s.kubectl("vk", "pod", "why", "-l", s.query().Labels))
	}
	return f
}

// portsOf lists the ports that the pods declare. Of init containers only sidecars can listen.
func portsOf(pods []*corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, pod := range pods {
		for _, c := range evidence.ContainersOf(pod) {
			for _, port := range c.Spec.Ports {
				port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
				if c.Role != evidence.RoleInit && !slices.Contains(ports, port) {
					ports = append(ports, port)
				}
			}
		}
	}
	return ports
}

func describePort(name string, number int32, protocol corev1.Protocol) string {
	port := fmt.Sprint(number)
	if protocol != "" && protocol != corev1.ProtocolTCP {
		port += "/" + string(protocol)
	}
	if name == "" {
		return port
	}
	return fmt.Sprintf("%s (%s)", name, port)
}

func describePorts(ports []corev1.ContainerPort) string {
	var names []string
	for _, port := range ports {
		names = append(names, describePort(port.Name, port.ContainerPort, port.Protocol))
	}
	return cmp.Or(text.Few(names), "none")
}

// unknownTarget finds a port whose target is a name that no pod declares. It then has no endpoints.
func (s service) unknownTarget(port corev1.ServicePort, pods []*corev1.Pod) (diagnosis.Finding, bool) {
	if port.TargetPort.Type != intstr.String || port.TargetPort.StrVal == "" {
		return diagnosis.Finding{}, false
	}
	declared := portsOf(pods)
	isTarget := func(p corev1.ContainerPort) bool {
		return p.Name == port.TargetPort.StrVal && p.Protocol == cmp.Or(port.Protocol, corev1.ProtocolTCP)
	}
	if slices.ContainsFunc(declared, isTarget) {
		return diagnosis.Finding{}, false
	}
	return diagnosis.Found(CausePortMismatch, "its port %s sends to targetPort %q, which its pods lack: they declare %s",
		describePort("", port.Port, port.Protocol), port.TargetPort.StrVal, describePorts(declared)).
		Becausef(diagnosis.SourceSpec, "its selector %s matches pod %s", s.query().Labels, pods[0].Name).
		Try(s.kubectl("edit", "service", s.Name).Changing()), true
}

// undeclaredTargets are only worth a note: a process may listen on a port that its pod does not declare.
func (s service) undeclaredTargets(pods []*corev1.Pod) []diagnosis.Evidence {
	declared := portsOf(pods)
	var notes []diagnosis.Evidence
	for _, port := range s.Spec.Ports {
		target := cmp.Or(port.TargetPort.IntVal, port.Port)
		known := slices.ContainsFunc(declared, func(p corev1.ContainerPort) bool { return p.ContainerPort == target })
		if port.TargetPort.Type == intstr.Int && len(declared) > 0 && !known {
			notes = append(notes, diagnosis.Evidence{Source: diagnosis.SourceService, Text: fmt.Sprintf(
				"Service %s sends port %d to %d, but its pods declare only %s; check that they listen there",
				s.Name, port.Port, target, describePorts(declared))})
		}
	}
	return notes
}
