package admission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// CheckFields returns a provider.RefusedError for the first field of the pod
// that the provider, or the node itself, cannot honour.
func CheckFields(pod *corev1.Pod, p provider.Provider) error {
	if admitter, ok := p.(provider.Admitter); ok {
		if err := admitter.Admit(pod); err != nil {
			return err
		}
	}
	unsupported := provider.Unsupported(p)
	for _, need := range provider.Needs(&pod.Spec) {
		if slices.Contains(unsupported, need.Feature) {
			return provider.Refuse(need.Field, "it does not support %s", need.Feature)
		}
	}
	for _, v := range pod.Spec.Volumes {
		if err := checkProjection(v); err != nil {
			return err
		}
	}
	for i := range pod.Spec.InitContainers {
		if err := checkContainer(&pod.Spec.InitContainers[i], "spec.initContainers"); err != nil {
			return err
		}
	}
	for i := range pod.Spec.Containers {
		if err := checkContainer(&pod.Spec.Containers[i], "spec.containers"); err != nil {
			return err
		}
	}
	return nil
}

// CheckEphemeral is CheckFields for an ephemeral container, which is judged as if it were the pod's only one.
func CheckEphemeral(pod *corev1.Pod, c *corev1.Container, p provider.Provider) error {
	field := "spec.ephemeralContainers[" + c.Name + "]"
	if _, ok := p.(provider.EphemeralStarter); !ok {
		return provider.Refuse(field, "it does not support ephemeral containers")
	}
	alone := *pod
	alone.Annotations, alone.Spec.InitContainers, alone.Spec.Containers = nil, nil, []corev1.Container{*c}
	err := CheckFields(&alone, p)
	if refused, ok := errors.AsType[*provider.RefusedError](err); ok {
		refused.Field = strings.Replace(refused.Field, "spec.containers["+c.Name+"]", field, 1)
		if strings.HasPrefix(refused.Field, field+".securityContext") {
			refused.Reason += " (kubectl debug --profile=baseline asks for less)"
		}
	}
	return err
}

func checkProjection(v corev1.Volume) error {
	if v.Projected == nil {
		return nil
	}
	for i, s := range v.Projected.Sources {
		if s.ConfigMap == nil && s.Secret == nil && s.DownwardAPI == nil && s.ServiceAccountToken == nil {
			return provider.Refuse(fmt.Sprintf("spec.volumes[%s].projected.sources[%d]", v.Name, i),
				"a virtual node projects only configMap, secret, downwardAPI and serviceAccountToken")
		}
	}
	return nil
}

func checkContainer(c *corev1.Container, list string) error {
	refuse := func(field, reason string) error {
		return provider.Refuse(fmt.Sprintf("%s[%s].%s", list, c.Name, field), "%s", reason)
	}
	for _, e := range c.Env {
		if e.ValueFrom != nil && e.ValueFrom.FileKeyRef != nil {
			return refuse("env["+e.Name+"].valueFrom.fileKeyRef", "a virtual node cannot read a pod's files")
		}
	}
	for i, rule := range c.RestartPolicyRules {
		if rule.Action != corev1.ContainerRestartRuleActionRestart {
			return refuse(fmt.Sprintf("restartPolicyRules[%d].action", i), "a virtual node knows only the action Restart")
		}
	}
	if c.Lifecycle != nil && ptr.Deref(c.Lifecycle.StopSignal, corev1.SIGTERM) != corev1.SIGTERM {
		return refuse("lifecycle.stopSignal", "a virtual node stops containers with SIGTERM")
	}
	if field := foreignHost(c); field != "" {
		return refuse(field, "a virtual node connects only to the pod itself")
	}
	return nil
}

// foreignHost returns the field of a probe or hook that names a host of its own.
func foreignHost(c *corev1.Container) string {
	var field string
	check := func(name string, http *corev1.HTTPGetAction, tcp *corev1.TCPSocketAction) {
		if http != nil && http.Host != "" {
			field = name + ".httpGet.host"
		} else if tcp != nil && tcp.Host != "" {
			field = name + ".tcpSocket.host"
		}
	}
	probe := func(name string, p *corev1.Probe) {
		if p != nil {
			check(name, p.HTTPGet, p.TCPSocket)
		}
	}
	hook := func(name string, h *corev1.LifecycleHandler) {
		if h != nil {
			check(name, h.HTTPGet, h.TCPSocket)
		}
	}
	probe("startupProbe", c.StartupProbe)
	probe("livenessProbe", c.LivenessProbe)
	probe("readinessProbe", c.ReadinessProbe)
	if c.Lifecycle != nil {
		hook("lifecycle.postStart", c.Lifecycle.PostStart)
		hook("lifecycle.preStop", c.Lifecycle.PreStop)
	}
	return field
}
