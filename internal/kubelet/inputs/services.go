package inputs

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Services holds the variables, such as KUBERNETES_SERVICE_HOST, that a
// kubelet derives from Services.
type Services struct {
	mu          sync.RWMutex
	byNamespace map[string]map[string][]provider.EnvVar
}

// Apply records a change to a Service.
func (s *Services) Apply(change client.Change[corev1.Service]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	service := change.New
	if change.Deleted {
		delete(s.byNamespace[service.Namespace], service.Name)
		if len(s.byNamespace[service.Namespace]) == 0 {
			delete(s.byNamespace, service.Namespace)
		}
		return
	}
	if s.byNamespace == nil {
		s.byNamespace = map[string]map[string][]provider.EnvVar{}
	}
	if s.byNamespace[service.Namespace] == nil {
		s.byNamespace[service.Namespace] = map[string][]provider.EnvVar{}
	}
	s.byNamespace[service.Namespace][service.Name] = serviceVariables(service)
}

func (s *Services) variables(pod *corev1.Pod) []provider.EnvVar {
	s.mu.RLock()
	defer s.mu.RUnlock()
	vars := slices.Clone(s.byNamespace[metav1.NamespaceDefault]["kubernetes"])
	if ptr.Deref(pod.Spec.EnableServiceLinks, true) {
		local := s.byNamespace[pod.Namespace]
		for _, name := range slices.Sorted(maps.Keys(local)) {
			vars = append(vars, local[name]...)
		}
	}
	return vars
}

func serviceVariables(service *corev1.Service) []provider.EnvVar {
	ip, ports := service.Spec.ClusterIP, service.Spec.Ports
	if ip == "" || ip == corev1.ClusterIPNone || len(ports) == 0 {
		return nil
	}
	var vars []provider.EnvVar
	add := func(suffix, value string) {
		name := strings.ToUpper(strings.ReplaceAll(service.Name+"_"+suffix, "-", "_"))
		vars = append(vars, provider.EnvVar{Name: name, Value: value})
	}
	add("SERVICE_HOST", ip)
	for i, p := range ports {
		port, protocol := strconv.Itoa(int(p.Port)), strings.ToLower(string(p.Protocol))
		address := protocol + "://" + net.JoinHostPort(ip, port)
		if i == 0 {
			add("SERVICE_PORT", port)
			add("PORT", address)
		}
		if p.Name != "" {
			add("SERVICE_PORT_"+p.Name, port)
		}
		link := fmt.Sprintf("PORT_%s_%s", port, protocol)
		add(link, address)
		add(link+"_PROTO", protocol)
		add(link+"_PORT", port)
		add(link+"_ADDR", ip)
	}
	return vars
}
