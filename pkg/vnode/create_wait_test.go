package vnode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func TestServingPodIsNeverSentToAVirtualNode(t *testing.T) {
	got := forServingPod([]diagnosis.Finding{
		{Next: []diagnosis.Command{diagnosis.Kubectl("", "vk", "target", "-f", "MANIFEST", "--node", "demo")}},
		{Next: []diagnosis.Command{diagnosis.Kubectl("", "logs", "web")}},
	})
	if strings.Contains(fmt.Sprint(got[0].Next), "target") || fmt.Sprint(got[1].Next) != "[kubectl logs web]" {
		t.Errorf("got %+v", got)
	}
}
