package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// kubeletVersion is the API server's, so that checks of version skew pass.
func kubeletVersion(ctx context.Context, c *client.Client) (string, error) {
	var info version.Info
	var v *utilversion.Version
	err := c.Retry(ctx, func() error {
		body, err := c.Kube.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &info)
	})
	if err == nil {
		v, err = utilversion.ParseGeneric(info.GitVersion)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the cluster's version: %w", err)
	}
	return fmt.Sprintf("v%d.%d.%d-vk-trio", v.Major(), v.Minor(), v.Patch()), nil
}

// withStatus returns marked with the status that the backend's state calls for. Conditions that others have added stay.
func (n *node) withStatus(stored, marked *corev1.Node, state backendState) *corev1.Node {
	opts, now := &n.server.opts, n.server.client.Now()
	node := marked.DeepCopy()
	s := &node.Status
	s.Capacity = n.capacityOf(stored, state)
	s.Allocatable = maps.Clone(s.Capacity)

	s.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: opts.Address.String()}}
	if address, ok := n.listener.Addr().(*net.TCPAddr); ok {
		s.DaemonEndpoints.KubeletEndpoint.Port = int32(address.AddrPort().Port())
	}
	s.NodeInfo.KubeletVersion = n.server.kubeVersion
	s.NodeInfo.OperatingSystem = node.Labels[corev1.LabelOSStable]
	s.NodeInfo.Architecture = node.Labels[corev1.LabelArchStable]
	s.NodeInfo.OSImage = "kubectl vk"
	s.NodeInfo.ContainerRuntimeVersion = opts.Provider.Name + "://" + cmp.Or(state.info.Version, "unknown")

	setCondition(s, now, corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory",
		"kubelet has sufficient memory available")
	setCondition(s, now, corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure",
		"kubelet has no disk pressure")
	setCondition(s, now, corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID",
		"kubelet has sufficient PID available")
	if problem := n.machineProblem(); problem != "" {
		setCondition(s, now, corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", problem)
	} else if state.err == nil {
		setCondition(s, now, corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status")
	} else {
		setCondition(s, now, corev1.NodeReady, corev1.ConditionFalse, contract.ReasonBackendDown,
			text.Truncate(state.err.Error(), 1024))
	}
	return node
}

func setCondition(
	s *corev1.NodeStatus, now time.Time, kind corev1.NodeConditionType, status corev1.ConditionStatus,
	reason, message string,
) {
	i := slices.IndexFunc(s.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	if i < 0 {
		i = len(s.Conditions)
		s.Conditions = append(s.Conditions, corev1.NodeCondition{Type: kind})
	}
	c := &s.Conditions[i]
	if c.Status != status {
		c.LastTransitionTime = metav1.NewTime(now)
	}
	changed := c.Status != status || c.Reason != reason || c.Message != message
	if changed || now.Sub(c.LastHeartbeatTime.Time) >= statusRefresh {
		c.Status, c.Reason, c.Message, c.LastHeartbeatTime = status, reason, message, metav1.NewTime(now)
	}
}
