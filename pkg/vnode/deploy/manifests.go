package deploy

import (
	"fmt"
	"maps"
	"unicode/utf8"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/deployed"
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

// HostProvider runs pods on the machine that serves its node.
const HostProvider = "cri"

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
	// Files holds the content of each setting that is a path. The ConfigMap carries it to the pod.
	Files map[string][]byte
	// CredentialsSecret names a Secret whose keys become environment variables, and files in SecretDir.
	CredentialsSecret string
	// Args are further arguments of "kubectl vk run".
	Args []string
}

// Manifests returns the server's objects, in the order in which to create them.
func (s Server) Manifests() ([]*unstructured.Unstructured, error) {
	nodes := contract.NodeNames(s.Name, s.Count)
	for _, name := range []string{s.Name, nodes[len(nodes)-1]} {
		if len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0 {
			return nil, fmt.Errorf("%q cannot name a node: use at most 63 lower-case letters, digits, '-' and '.', "+
				"with a letter or digit at each end", name)
		}
	}
	local, global := s.meta(s.Namespace, deployed.LocalName(s.Name)), s.meta("", deployed.GlobalName(s.Name))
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
		data, err := s.configData()
		if err != nil {
			return nil, err
		}
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: local, Data: data})
	}
	objects = append(objects, &appsv1.Deployment{ObjectMeta: local, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		// Two processes must never serve one node.
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{deployed.Label: s.Name}},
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

func (s Server) configData() (map[string]string, error) {
	data, settings := map[string]string{}, maps.Clone(s.Settings)
	for name, content := range s.Files {
		if !utf8.Valid(content) {
			return nil, fmt.Errorf("%s is not UTF-8 text, which is all that the pod's ConfigMap can carry", settings[name])
		}
		data[name], settings[name] = string(content), configDir+"/"+name
	}
	config, err := yaml.Marshal(settings)
	data[configFile] = string(config)
	return data, err
}

func (s Server) meta(namespace, name string) metav1.ObjectMeta {
	meta := deployed.Meta(s.Name, s.Namespace, s.Count)
	meta.Namespace, meta.Name = namespace, name
	return meta
}
