package claims

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
)

const (
	driver   = "mock.kubectl-trio.io"
	ownLabel = driver + "/volume"
	mockName = "mock"
)

// view is the cluster as far as it bears on claims.
type view struct {
	served, real []*corev1.Node
	// users are the pending pods of each claim.
	users   map[types.NamespacedName][]*corev1.Pod
	classes map[string]*storagev1.StorageClass
}

func newView(served []string, nodes []*corev1.Node, pods []*corev1.Pod, classes []*storagev1.StorageClass) view {
	v := view{users: map[types.NamespacedName][]*corev1.Pod{}, classes: map[string]*storagev1.StorageClass{}}
	for _, node := range nodes {
		if node.Labels[contract.ProviderLabel] != mockName {
			v.real = append(v.real, node)
		} else if slices.Contains(served, node.Name) {
			v.served = append(v.served, node)
		}
	}
	for _, pod := range pods {
		for i := range pod.Spec.Volumes {
			claim := types.NamespacedName{Namespace: pod.Namespace, Name: claimName(pod, &pod.Spec.Volumes[i])}
			v.users[claim] = append(v.users[claim], pod)
		}
	}
	for _, class := range classes {
		v.classes[class.Name] = class
	}
	return v
}

// claimName is empty for a volume without a claim.
func claimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	default:
		return ""
	}
}

// nodeFor returns the first of the nodes that could run one of the pods, or nil.
func nodeFor(pods []*corev1.Pod, nodes []*corev1.Node) *corev1.Node {
	for _, node := range nodes {
		fits := func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName == node.Name || pod.Spec.NodeName == "" && podfit.Eligible(&pod.Spec, node)
		}
		if slices.ContainsFunc(pods, fits) {
			return node
		}
	}
	return nil
}

// volumeFor returns the volume to make for a claim now, if any. A refusal says
// why a claim that a served node's pod waits for gets none.
func (v view) volumeFor(claim *corev1.PersistentVolumeClaim) (_ *corev1.PersistentVolume, refusal string) {
	users := v.users[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]
	if nodeFor(users, v.served) == nil {
		return nil, ""
	}
	if node := nodeFor(users, v.real); node != nil {
		return nil, fmt.Sprintf("node %s could run its pod too; send the pod to the mock with kubectl vk target", node.Name)
	}
	className := storagehelpers.GetPersistentVolumeClaimClass(claim)
	volume := newVolume(claim, className)
	class := v.classes[className]
	if class == nil {
		return volume, ""
	}
	volume.Spec.PersistentVolumeReclaimPolicy = ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
	schedulerChooses := ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer &&
		class.Provisioner != storagehelpers.NotSupportedProvisioner && users[0].Spec.NodeName == ""
	if !schedulerChooses {
		return volume, ""
	}
	i := slices.IndexFunc(v.served, func(n *corev1.Node) bool {
		return n.Name == claim.Annotations[storagehelpers.AnnSelectedNode]
	})
	if i < 0 {
		return nil, ""
	}
	if zone := v.served[i].Labels[corev1.LabelTopologyZone]; zone != "" {
		requireLabel(volume, corev1.LabelTopologyZone, zone)
	}
	return volume, ""
}

func newVolume(claim *corev1.PersistentVolumeClaim, class string) *corev1.PersistentVolume {
	name := "mock-" + string(claim.UID)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{ownLabel: "true"},
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: driver},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
			},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			Capacity: corev1.ResourceList{
				corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage(),
			},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}},
			},
		},
	}
	if ptr.Deref(claim.Spec.VolumeAttributesClassName, "") != "" {
		volume.Spec.VolumeAttributesClassName = claim.Spec.VolumeAttributesClassName
	}
	requireLabel(volume, contract.ProviderLabel, mockName)
	return volume
}

// requireLabel keeps the volume's pods on nodes with the label.
func requireLabel(volume *corev1.PersistentVolume, key, value string) {
	term := &volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0]
	term.MatchExpressions = append(term.MatchExpressions,
		corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
}

// isDisposable looks at the driver too, so that a label alone never gets a real volume deleted.
func isDisposable(v *corev1.PersistentVolume) bool {
	return v.Spec.CSI != nil && v.Spec.CSI.Driver == driver && v.DeletionTimestamp == nil &&
		v.Status.Phase == corev1.VolumeReleased &&
		v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}
