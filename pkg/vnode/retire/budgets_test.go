package retire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

func TestBlockedEvictions(t *testing.T) {
	const (
		ready  = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
		pinned = "spec: {nodeSelector: {type: virtual-kubelet}}, " + ready
		broken = "status: {phase: Running}"
		spare  = "status: {disruptionsAllowed: 1, desiredHealthy: 2, currentHealthy: 3}"
		spent  = "status: {desiredHealthy: 2, currentHealthy: 2}"
		short  = "status: {desiredHealthy: 2, currentHealthy: 1}"
	)
	for name, tc := range map[string]struct {
		budgets, pods []string
		want          []string
	}{
		"replacements restore the budget": {budgets: []string{spare}, pods: []string{ready, ready, ready}},
		"replacements have nowhere to go": {[]string{spare}, []string{pinned, pinned, pinned}, []string{"no other node", "no other node"}},
		"an unready pod uses it up":       {[]string{spent}, []string{ready, broken}, []string{"has 2; not ready: p1"}},
		"an unready pod below the budget": {[]string{short}, []string{broken}, []string{"needs 2 healthy pods and has 1"}},
		"a pending pod":                   {budgets: []string{short}, pods: []string{"status: {phase: Pending}"}},
		"two budgets":                     {[]string{spare, spare}, []string{ready}, []string{"b0 and b1 both cover it"}},
	} {
		evicted := sets.New[client.Ref]()
		var pods []*corev1.Pod
		for i, fields := range tc.pods {
			pod := vnodetest.Parse[corev1.Pod](t, fmt.Sprintf("{metadata: {name: p%d, ownerReferences: [{controller: true}]}, %s}", i, fields))
			pods = append(pods, pod)
			evicted.Insert(client.RefOf(pod))
		}
		var budgets []budget
		for i, status := range tc.budgets {
			b := vnodetest.Parse[policyv1.PodDisruptionBudget](t, fmt.Sprintf("{metadata: {name: b%d}, spec: {selector: {}}, %s}", i, status))
			budgets = append(budgets, budgetOver(b, pods))
		}
		got := slices.Collect(maps.Values(blockedEvictions(evicted, budgets, []*corev1.Node{{}})))
		if !slices.EqualFunc(got, tc.want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
