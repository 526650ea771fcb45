package deploy

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

func TestServingPodIsNeverSentToAVirtualNode(t *testing.T) {
	pod := vnodetest.Pod(t, "containers: [{name: node}]")
	pod.Status = *vnodetest.Parse[corev1.PodStatus](t, `{phase: Pending, conditions: [{type: PodScheduled, status: "False",
  reason: Unschedulable, message: "0/1 nodes are available: 1 node(s) had untolerated taint(s)."}]}`)
	snapshot := &lifecycle.Snapshot{}
	if err := snapshot.Add(vnodetest.Node(t).Node); err != nil {
		t.Fatal(err)
	}
	findings := lifecycle.Diagnose(pod, snapshot, vnodetest.Now).Findings
	if !strings.Contains(fmt.Sprint(findings[0].Next), "vk target") {
		t.Fatalf("an ordinary pod is not sent to the node either: %+v", findings)
	}
	if got := forServingPod(findings)[0]; strings.Contains(fmt.Sprint(got.Next), "vk target") {
		t.Errorf("got %+v", got)
	}
}
