package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const defaultMaxPods = 110

// kubeletVersion is the API server's, so that checks of version skew pass.
func kubeletVersion(ctx context.Context, c *client.Client) (string, error) {
	var info version.Info
	err := c.Retry(ctx, func() error {
		body, err := c.Kube.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &info)
	})
	if err != nil {
		return "", fmt.Errorf("cannot read the cluster's version: %w", err)
	}
	v, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return "", fmt.Errorf("cannot read the cluster's version: %w", err)
	}
	return fmt.Sprintf("v%d.%d.%d-vk-trio", v.Major(), v.Minor(), v.Patch()), nil
}

// withMarks returns node with the labels that are always ours and, if all is
// set, with the other labels, the annotations and the taint that the options ask for.
func (n *node) withMarks(node *corev1.Node, all bool) *corev1.Node {
	opts, info := &n.server.opts, n.backend.get().info
	node = node.DeepCopy()
	labels := map[string]string{
		contract.ProviderLabel: opts.Provider.Name,
		corev1.LabelOSStable:   cmp.Or(opts.Labels[corev1.LabelOSStable], info.OS, node.Labels[corev1.LabelOSStable], "linux"),
		corev1.LabelArchStable: cmp.Or(opts.Labels[corev1.LabelArchStable], info.Arch, node.Labels[corev1.LabelArchStable], "amd64"),
	}
	if all {
		labels["type"], labels["kubernetes.io/role"] = "virtual-kubelet", "agent"
		labels[corev1.LabelHostname] = strings.TrimRight(n.name[:min(len(n.name), 63)], "-.")
		labels[corev1.LabelNodeExcludeBalancers] = "true"
		maps.Copy(labels, opts.Labels)
		n.annotate(node)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == vendors.ProviderKey })
		if !opts.NoTaint {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: vendors.ProviderKey, Value: opts.Provider.Name, Effect: corev1.TaintEffectNoSchedule})
			// Keeping one order means that a restart finds nothing to patch.
			slices.SortStableFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return cmp.Compare(a.Key, b.Key) })
		}
	}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	return node
}

func (n *node) annotate(node *corev1.Node) {
	var unsupported []string
	for _, feature := range provider.Unsupported(n.provider) {
		unsupported = append(unsupported, string(feature))
	}
	host, _ := os.Hostname()
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.UnsupportedAnnotation, strings.Join(unsupported, ","))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.ServedByAnnotation, fmt.Sprintf("process %d on %s", os.Getpid(), host))
	delete(node.Annotations, contract.ServingPodAnnotation)
	if namespace, name := os.Getenv("POD_NAMESPACE"), os.Getenv("POD_NAME"); namespace != "" && name != "" {
		node.Annotations[contract.ServingPodAnnotation] = namespace + "/" + name
	}
}

// withStatus returns node with the status that the backend's state calls for.
// Resources and conditions that others have added stay.
func (n *node) withStatus(node *corev1.Node, state backendState, now time.Time) *corev1.Node {
	opts := &n.server.opts
	node = node.DeepCopy()
	s := &node.Status
	if s.Capacity == nil {
		s.Capacity = corev1.ResourceList{}
	}
	if _, set := s.Capacity[corev1.ResourcePods]; !set || state.err == nil {
		s.Capacity[corev1.ResourcePods] = *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)
	}
	maps.Copy(s.Capacity, state.info.Capacity)
	maps.Copy(s.Capacity, opts.Capacity)
	s.Allocatable = maps.Clone(s.Capacity)

	s.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: opts.Address.String()}}
	if address, ok := n.listener.Addr().(*net.TCPAddr); ok {
		s.DaemonEndpoints.KubeletEndpoint.Port = int32(address.AddrPort().Port())
	}
	s.NodeInfo.KubeletVersion = n.server.kubeVersion
	s.NodeInfo.OperatingSystem, s.NodeInfo.Architecture = node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelArchStable]
	s.NodeInfo.OSImage = "kubectl vk"
	s.NodeInfo.ContainerRuntimeVersion = opts.Provider.Name + "://" + cmp.Or(state.info.Version, "unknown")

	setCondition(s, now, corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", "kubelet has sufficient memory available")
	setCondition(s, now, corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure")
	setCondition(s, now, corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available")
	if state.err == nil {
		setCondition(s, now, corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status")
	} else {
		setCondition(s, now, corev1.NodeReady, corev1.ConditionFalse, contract.ReasonBackendDown, text.Truncate(state.err.Error(), 1024))
	}
	return node
}

func setCondition(s *corev1.NodeStatus, now time.Time, kind corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) {
	i := slices.IndexFunc(s.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	if i < 0 {
		i, s.Conditions = len(s.Conditions), append(s.Conditions, corev1.NodeCondition{Type: kind})
	}
	c := &s.Conditions[i]
	if c.Status != status {
		c.LastTransitionTime = metav1.NewTime(now)
	}
	if c.Status != status || c.Reason != reason || c.Message != message || now.Sub(c.LastHeartbeatTime.Time) >= statusRefresh {
		c.Status, c.Reason, c.Message, c.LastHeartbeatTime = status, reason, message, metav1.NewTime(now)
	}
}
