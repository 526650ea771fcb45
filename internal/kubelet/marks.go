package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// withMarks returns node with the marks that are always ours and, if all is
// set, with the other labels, the annotations and the taint that the options ask for.
func (n *node) withMarks(node *corev1.Node, state backendState, all bool) *corev1.Node {
	opts := &n.server.opts
	node = node.DeepCopy()
	platform := func(label, backends, usual string) string {
		return cmp.Or(opts.Labels[label], backends, node.Labels[label], usual)
	}
	labels := map[string]string{
		contract.ProviderLabel: opts.Provider.Name,
		corev1.LabelOSStable:   platform(corev1.LabelOSStable, state.info.OS, "linux"),
		corev1.LabelArchStable: platform(corev1.LabelArchStable, state.info.Arch, "amd64"),
	}
	if all {
		labels["type"] = "virtual-kubelet"
		if !opts.AsNode { // a kubelet may not give itself a role
			labels["kubernetes.io/role"] = "agent"
		}
		labels[corev1.LabelHostname] = strings.TrimRight(n.name[:min(len(n.name), 63)], "-.")
		labels[corev1.LabelNodeExcludeBalancers] = "true"
		maps.Copy(labels, n.machineLabels())
		maps.Copy(labels, opts.Labels)
		n.annotate(node)
		if exists := node.UID != ""; !exists || !opts.AsNode { // nor change its taints
			n.taint(node)
		}
	}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	if state.described {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.ResourcesAnnotation, resourceNames(n.offered(state.info)))
	}
	return node
}

func isProviderTaint(t corev1.Taint) bool { return t.Key == vendors.ProviderKey }

func (n *node) taint(node *corev1.Node) {
	opts := &n.server.opts
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isProviderTaint)
	if opts.NoTaint {
		return
	}
	taint := corev1.Taint{Key: vendors.ProviderKey, Value: opts.Provider.Name, Effect: corev1.TaintEffectNoSchedule}
	node.Spec.Taints = append(node.Spec.Taints, taint)
	// Keeping one order means that a restart finds nothing to patch.
	slices.SortStableFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return cmp.Compare(a.Key, b.Key) })
}

func (n *node) annotate(node *corev1.Node) {
	var unsupported []string
	for _, feature := range provider.Unsupported(n.provider) {
		unsupported = append(unsupported, string(feature))
	}
	host, _ := os.Hostname()
	command, _ := json.Marshal(n.server.opts.Command)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, contract.UnsupportedAnnotation, strings.Join(unsupported, ","))
	node.Annotations[contract.ServedByAnnotation] = fmt.Sprintf("process %d on %s", os.Getpid(), host)
	node.Annotations[contract.CommandAnnotation] = string(command)
	delete(node.Annotations, contract.ServingPodAnnotation)
	if namespace, name := os.Getenv("POD_NAMESPACE"), os.Getenv("POD_NAME"); namespace != "" && name != "" {
		node.Annotations[contract.ServingPodAnnotation] = namespace + "/" + name
	}
}

// logChanges says when the node starts to attract other pods than before, as after a restart with other flags.
func (n *node) logChanges(stored, wanted *corev1.Node) {
	if changes := capacityChanges(stored.Status.Capacity, wanted.Status.Capacity); len(changes) > 0 {
		n.logf("its capacity changes: %s", strings.Join(changes, ", "))
	}
	tainted, opts := slices.ContainsFunc(stored.Spec.Taints, isProviderTaint), &n.server.opts
	switch {
	case stored.UID == n.registration.currentUID() || tainted != opts.NoTaint:
	case opts.AsNode:
		n.logf("its taint %s is not as the flags ask, and only kubectl taint can change that", vendors.ProviderKey)
	case tainted:
		n.logf("it loses the taint %s, so any pod may be scheduled there", vendors.ProviderKey)
	default:
		n.logf("it gets the taint %s, which it did not have; --no-taint leaves that out", vendors.ProviderKey)
	}
}
