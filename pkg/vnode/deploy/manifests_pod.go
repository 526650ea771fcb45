package deploy

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/affinity"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
)

func (s Server) podSpec() corev1.PodSpec {
	spec := corev1.PodSpec{
		ServiceAccountName: deployed.LocalName(s.Name),
		NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
		Affinity:           s.affinity(),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nonRoot)), RunAsGroup: new(int64(nonRoot)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		// A Service named like a provider would set variables such as NOMAD_PORT.
		EnableServiceLinks: new(false),
		Containers:         []corev1.Container{s.container()},
	}
	for _, name := range s.ImagePullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	server := &spec.Containers[0]
	mount := func(name, path string, source corev1.VolumeSource) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		server.VolumeMounts = append(server.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: true})
	}
	if len(s.Settings) > 0 {
		config := corev1.LocalObjectReference{Name: deployed.LocalName(s.Name)}
		mount("config", configDir, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: config}})
	}
	if s.CredentialsSecret != "" {
		secret := corev1.LocalObjectReference{Name: s.CredentialsSecret}
		mount("credentials", SecretDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}})
		server.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: secret}}}
	}
	return spec
}

// affinity keeps the pod off virtual nodes that lack their taint, such as its own, unless a real runtime is behind them.
func (s Server) affinity() *corev1.Affinity {
	rules := affinity.RequireEverywhere(nil, affinity.LabelRule("type", corev1.NodeSelectorOpNotIn, "virtual-kubelet", "kwok"))
	if s.Provider != HostProvider {
		required := rules.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		required.NodeSelectorTerms = append(required.NodeSelectorTerms,
			affinity.LabelRule(contract.ProviderLabel, corev1.NodeSelectorOpIn, HostProvider))
	}
	return rules
}

func (s Server) container() corev1.Container {
	fromField := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{
			Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}},
		}
	}
	probe := func(path string, period, failures int32) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}
		return &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: period, TimeoutSeconds: 5,
			FailureThreshold: failures,
		}
	}
	c := corev1.Container{
		Name:    "node",
		Image:   s.Image,
		Command: []string{cmp.Or(s.Binary, "kubectl-vk")},
		Args: []string{
			"run", s.Name, "--provider=" + s.Provider, "--keep-node", "--as-node",
			"--address=$(POD_IP)", "--port=" + strconv.Itoa(kubeletPort), "--health-port=" + strconv.Itoa(healthPort),
		},
		Env: []corev1.EnvVar{
			fromField("POD_IP", "status.podIP"), fromField("POD_NAME", "metadata.name"),
			fromField("POD_NAMESPACE", "metadata.namespace"),
		},
		Ports: []corev1.ContainerPort{
			{Name: "kubelet", ContainerPort: kubeletPort}, {Name: "health", ContainerPort: healthPort},
		},
		LivenessProbe:  probe(contract.LivenessPath, 10, 6),
		ReadinessProbe: probe(contract.ReadinessPath, 5, 3),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
			},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if s.Count > 0 {
		c.Args = append(c.Args, "--count="+strconv.Itoa(s.Count))
	}
	if len(s.Settings) > 0 {
		c.Args = append(c.Args, "--config="+configDir+"/"+configFile)
	}
	for _, arg := range s.Args {
		// The kubelet would expand $(NAME), perhaps to a credential.
		c.Args = append(c.Args, strings.ReplaceAll(arg, "$", "$$"))
	}
	return c
}
