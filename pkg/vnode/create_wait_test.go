package vnode

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

func TestServingPodIsNeverSentToAVirtualNode(t *testing.T) {
	got := forServingPod([]lifecycle.Finding{
		{Next: []string{"kubectl vk target -f MANIFEST --node demo"}},
		{Next: []string{"kubectl logs web"}},
	})
	if strings.Contains(strings.Join(got[0].Next, " "), "target") || !slices.Equal(got[1].Next, []string{"kubectl logs web"}) {
		t.Errorf("got %+v", got)
	}
}
