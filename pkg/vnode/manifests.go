package vnode

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
)

const (
	kubeletPort = 10250
	// healthPort is below kubeletPort, since each further node of the process takes the next port up.
	healthPort = 10248
	nonRoot    = 65532
	configDir  = "/etc/kubectl-vk"
	configFile = "config.yaml"
)

// SecretDir is where the serving pod has the keys of its CredentialsSecret as files.
const SecretDir = "/var/run/secrets/kubectl-vk"

// Server describes an in-cluster Deployment that serves virtual nodes.
type Server struct {
	// Name is the node's name. With a Count, the nodes are Name-0, Name-1 and so on.
	Name      string
	Count     int
	Namespace string
	Provider  string
	// Image has Binary on its PATH, which is kubectl-vk unless it is an outside provider's program.
	Image, Binary    string
	ImagePullSecrets []string
	// Settings are the provider's, and are stored in a ConfigMap. They must hold no credential.
	Settings map[string]string
	// CredentialsSecret names a Secret whose keys become environment variables, and files in SecretDir.
	CredentialsSecret string
	// Args are further arguments of "kubectl vk run".
	Args []string
}

// Manifests returns the server's objects, in the order in which to create them.
func (s Server) Manifests() ([]*unstructured.Unstructured, error) {
	nodes := nodeNames(s.Name, s.Count)
	for _, name := range []string{s.Name, nodes[len(nodes)-1]} {
		if problems := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); len(problems) > 0 {
			return nil, fmt.Errorf("%q cannot name a node: use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", name)
		}
	}
	local, global := s.meta(s.Namespace, localName(s.Name)), s.meta("", globalName(s.Name))
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: local.Name}}
	// The ClusterRole comes first: its name is unique in the cluster, so it claims the node's name.
	objects := []runtime.Object{
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: contract.Rules(nodes)},
		&corev1.ServiceAccount{ObjectMeta: local},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: global, Subjects: account,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: global.Name},
		},
	}
	if len(s.Settings) > 0 {
		config, err := yaml.Marshal(s.Settings)
		if err != nil {
			return nil, err
		}
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: local, Data: map[string]string{configFile: string(config)}})
	}
	objects = append(objects, &appsv1.Deployment{ObjectMeta: local, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		// Two processes must never serve one node.
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{deploymentLabel: s.Name}},
		Template: corev1.PodTemplateSpec{ObjectMeta: s.meta("", ""), Spec: s.podSpec()},
	}})

	manifests := make([]*unstructured.Unstructured, len(objects))
	for i, obj := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		if err != nil {
			return nil, err
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return nil, err
		}
		delete(content, "status")
		manifests[i] = &unstructured.Unstructured{Object: content}
		manifests[i].SetGroupVersionKind(kinds[0])
	}
	return manifests, nil
}

func (s Server) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace,
		Name:      name,
		Labels:    map[string]string{"app.kubernetes.io/name": "kubectl-vk", "app.kubernetes.io/managed-by": "kubectl-trio", deploymentLabel: s.Name},
		Annotations: map[string]string{
			formatAnnotation: strconv.Itoa(format), namespaceAnnotation: s.Namespace, countAnnotation: strconv.Itoa(s.Count),
		},
	}
}

func (s Server) podSpec() corev1.PodSpec {
	spec := corev1.PodSpec{
		ServiceAccountName: localName(s.Name),
		NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
		// A node without its taint could otherwise be given the pod that serves it.
		Affinity: requireEverywhere(nil, labelRule("type", corev1.NodeSelectorOpNotIn, "virtual-kubelet", "kwok")),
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
	if len(s.Settings) > 0 {
		config := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: localName(s.Name)}}
		spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: config}}}
	}
	if s.CredentialsSecret != "" {
		secret := &corev1.SecretVolumeSource{SecretName: s.CredentialsSecret}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "credentials", VolumeSource: corev1.VolumeSource{Secret: secret}})
	}
	return spec
}

func (s Server) container() corev1.Container {
	fromField := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	probe := func(path string, period, failures int32) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures}
	}
	c := corev1.Container{
		Name:    "node",
		Image:   s.Image,
		Command: []string{cmp.Or(s.Binary, "kubectl-vk")},
		Args: []string{
			"run", s.Name, "--provider=" + s.Provider, "--keep-node", "--as-node",
			"--address=$(POD_IP)", "--port=" + strconv.Itoa(kubeletPort), "--health-port=" + strconv.Itoa(healthPort),
		},
		Env:            []corev1.EnvVar{fromField("POD_IP", "status.podIP"), fromField("POD_NAME", "metadata.name"), fromField("POD_NAMESPACE", "metadata.namespace")},
		Ports:          []corev1.ContainerPort{{Name: "kubelet", ContainerPort: kubeletPort}, {Name: "health", ContainerPort: healthPort}},
		LivenessProbe:  probe(contract.LivenessPath, 10, 6),
		ReadinessProbe: probe(contract.ReadinessPath, 5, 3),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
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
		c.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: configDir, ReadOnly: true}}
	}
	for _, arg := range s.Args {
		// The kubelet would expand $(NAME), perhaps to a credential.
		c.Args = append(c.Args, strings.ReplaceAll(arg, "$", "$$"))
	}
	if s.CredentialsSecret != "" {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "credentials", MountPath: SecretDir, ReadOnly: true})
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: s.CredentialsSecret}}}}
	}
	return c
}
