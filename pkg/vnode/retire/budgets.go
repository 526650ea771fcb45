package retire

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// ErrBlocked ends a dry run whose evictions would not all be allowed.
var ErrBlocked = errors.New("disruption budgets would block it")

var disruptionBudgets = client.Kind[policyv1.PodDisruptionBudget]{
	Resource: policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"),
}

// budget is a PodDisruptionBudget with the pods that it covers.
type budget struct {
	*policyv1.PodDisruptionBudget
	pods []*corev1.Pod
}

// readBudgets reads the budgets in the namespaces of the pods.
func readBudgets(ctx context.Context, c *client.Client, evicted []*AffectedPod) ([]budget, error) {
	namespaces := sets.New[string]()
	for _, pod := range evicted {
		namespaces.Insert(pod.Namespace)
	}
	var budgets []budget
	for _, namespace := range sets.List(namespaces) {
		found, err := client.List(ctx, c, disruptionBudgets, client.Query{Namespace: namespace})
		var pods []*corev1.Pod
		if len(found) > 0 {
			pods, err = client.List(ctx, c, client.Pods, client.Query{Namespace: namespace})
		}
		if err != nil {
			return nil, err
		}
		for _, b := range found {
			budgets = append(budgets, budgetOver(b, pods))
		}
	}
	return budgets, nil
}

func budgetOver(b *policyv1.PodDisruptionBudget, pods []*corev1.Pod) budget {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return budget{b, slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})}
}

// unready names the pods that use up the budget, as the end of a sentence.
func (b budget) unready() string {
	var names []string
	for _, pod := range b.pods {
		if !podfacts.Ended(pod) && !podfacts.Ready(pod) {
			names = append(names, pod.Name)
		}
	}
	if names == nil {
		return ""
	}
	return "; not ready: " + text.Few(names)
}

// guards reports whether evicting the pod draws on the budget, by the API server's rules.
func (b budget) guards(pod *corev1.Pod) bool {
	if podfacts.Ready(pod) {
		return true
	}
	policy := ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)
	met := b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy
	return policy != policyv1.AlwaysAllow && !met
}

// blockedEvictions says why each pod that would stay would, if those in evicted were to leave for the other nodes.
func blockedEvictions(evicted sets.Set[client.Ref], budgets []budget, others []*corev1.Node) map[client.Ref]string {
	blocked, coveredBy := map[client.Ref]string{}, map[client.Ref]string{}
	for _, b := range budgets {
		left := b.Status.DisruptionsAllowed
		for _, pod := range b.pods {
			ref := client.RefOf(pod)
			if !evicted.Has(ref) || podfacts.Ended(pod) || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
				continue
			}
			switch {
			case coveredBy[ref] != "":
				blocked[ref] = fmt.Sprintf("the disruption budgets %s and %s both cover it, which eviction does not support",
					coveredBy[ref], b.Name)
			case !b.guards(pod):
			case b.Status.DisruptionsAllowed <= 0:
				blocked[ref] = fmt.Sprintf("the disruption budget %s needs %d healthy pods and has %d%s",
					b.Name, b.Status.DesiredHealthy, b.Status.CurrentHealthy, b.unready())
			case replaceable(pod, others): // its replacement gives the disruption back
			case left > 0:
				left--
			default:
				blocked[ref] = fmt.Sprintf("the disruption budget %s allows %s, and no other node would get a replacement",
					b.Name, text.Count(b.Status.DisruptionsAllowed, "eviction"))
			}
			coveredBy[ref] = b.Name
		}
	}
	return blocked
}

func replaceable(pod *corev1.Pod, others []*corev1.Node) bool {
	return metav1.GetControllerOfNoCopy(pod) != nil && slices.ContainsFunc(others, func(node *corev1.Node) bool {
		return podfit.Selects(&pod.Spec, node) && len(podfit.Untolerated(&pod.Spec, podfit.Taints(node))) == 0
	})
}

// markBlocked marks the pods that budgets would keep. The server's dry run judges each eviction alone, and so sees fewer.
func (r removal) markBlocked(ctx context.Context) error {
	budgets, err := readBudgets(ctx, r.client, r.pods)
	if err != nil || len(budgets) == 0 {
		return err
	}
	others, err := client.List(ctx, r.client, client.Nodes, client.Query{})
	if err != nil {
		return err
	}
	emptied, evicted := sets.New[string](), sets.New[client.Ref]()
	for _, n := range r.nodes {
		emptied.Insert(n.Name)
	}
	for _, pod := range r.pods {
		evicted.Insert(pod.Ref)
	}
	others = slices.DeleteFunc(others, func(node *corev1.Node) bool { return emptied.Has(node.Name) })
	blocked := blockedEvictions(evicted, budgets, others)
	for _, pod := range r.pods {
		if reason := blocked[pod.Ref]; reason != "" {
			r.set(pod, PodBlocked, reason)
		}
	}
	return nil
}

// evictDryRun returns ErrBlocked if evict would not get through.
func (r removal) evictDryRun(ctx context.Context, missing *diagnosis.Gaps) error {
	if err := missing.Tolerate("disruption budgets", r.markBlocked(ctx)); err != nil {
		return err
	}
	isBlocked := func(pod *AffectedPod) bool { return pod.State == PodBlocked }
	if r.dryRun == client.DryRunServer {
		rest := r
		rest.pods = slices.DeleteFunc(slices.Clone(r.pods), isBlocked)
		if err := rest.evictOnce(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.pods, isBlocked) {
		return ErrBlocked
	}
	return nil
}

// unreadyBeside names the pods that use up the budget which blocks pod, or nothing if that cannot be read.
func unreadyBeside(pod client.Ref, budgets []budget) string {
	for _, b := range budgets {
		if slices.ContainsFunc(b.pods, func(p *corev1.Pod) bool { return p.UID == pod.UID }) {
			return b.unready()
		}
	}
	return ""
}
