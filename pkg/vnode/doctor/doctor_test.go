package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

// causes reads like "Failing: missing-toleration (missing-os-label)", with warnings in brackets.
func causes(d NodeDiagnosis) string {
	summary := string(d.Verdict) + ":"
	for _, f := range d.Findings {
		summary += " " + string(f.Cause)
	}
	for _, f := range d.Warnings {
		summary += " (" + string(f.Cause) + ")"
	}
	return summary
}

func TestDoctor(t *testing.T) {
	const (
		tolerant = "tolerations: [{key: virtual-kubelet.io/provider, operator: Exists}]\n"
		aimed    = "nodeSelector: {type: virtual-kubelet}\n"
		big      = "containers: [{name: c, resources: {requests: {cpu: 1500m}}}]\n"
	)
	loopback := func(n *observed.Node) { n.Status.Addresses[0].Address = "127.0.0.1" }
	refused := errors.New("connection refused")
	machine := vnodetest.Parse[corev1.Node](t, "metadata: {name: real, labels: {kubernetes.io/os: linux}}")

	for name, tc := range map[string]struct {
		edits           vnodetest.Edits
		hosted, waiting string
		probe           probeResult
		incomplete      bool
		want            string
	}{
		"well":                           {hosted: big, want: "Healthy: healthy"},
		"pods cannot be read":            {incomplete: true, want: "Unknown: unknown"},
		"stale":                          {edits: vnodetest.Edits{vnodetest.Renewed(time.Hour)}, want: "Failing: stale-lease"},
		"stale with pods":                {edits: vnodetest.Edits{vnodetest.Renewed(time.Hour)}, hosted: big, want: "Failing: stale-lease stranded-pods"},
		"not ready":                      {edits: vnodetest.Edits{vnodetest.Reported(corev1.ConditionFalse, 0)}, want: "Failing: node-not-ready"},
		"cordoned":                       {edits: vnodetest.Edits{func(n *observed.Node) { n.Spec.Unschedulable = true }}, want: "Failing: node-cordoned"},
		"aimed here without toleration":  {waiting: aimed, want: "Failing: missing-toleration"},
		"waiting for a real node":        {waiting: big, want: "Healthy: healthy"},
		"aimed at some other node":       {waiting: "nodeSelector: {gpu: 'yes'}", want: "Healthy: healthy"},
		"no OS label, and nobody minds":  {edits: vnodetest.Edits{vnodetest.Unlabelled(corev1.LabelOSStable)}, want: "Healthy: healthy (missing-os-label)"},
		"no OS label, and a pod asks":    {edits: vnodetest.Edits{vnodetest.Unlabelled(corev1.LabelOSStable)}, waiting: tolerant + "nodeSelector: {type: virtual-kubelet, kubernetes.io/os: linux}", want: "Failing: missing-os-label"},
		"full":                           {hosted: big, waiting: aimed + tolerant + big, want: "Failing: node-full"},
		"the vendor will not run it":     {edits: vnodetest.Edits{vnodetest.OnAzure}, waiting: aimed + "hostNetwork: true", want: "Failing: missing-toleration (provider-cannot-run)"},
		"endpoint down":                  {probe: probeResult{failure: refused}, want: "Failing: endpoint-unreachable"},
		"endpoint refuses the server":    {probe: probeResult{failure: apierrors.NewUnauthorized("")}, want: "Failing: endpoint-unreachable"},
		"no address":                     {edits: vnodetest.Edits{func(n *observed.Node) { n.Status.Addresses = nil }}, want: "Healthy: healthy (endpoint-unreachable)"},
		"loopback, local API server":     {edits: vnodetest.Edits{loopback}, probe: probeResult{localServer: true}, want: "Healthy: healthy (endpoint-loopback)"},
		"loopback, remote API server":    {edits: vnodetest.Edits{loopback}, want: "Failing: endpoint-unreachable"},
		"loopback, on the server's host": {edits: vnodetest.Edits{loopback}, probe: probeResult{reached: true}, want: "Healthy: healthy (endpoint-loopback)"},
		"loopback, forwarded API server": {edits: vnodetest.Edits{loopback}, probe: probeResult{localServer: true, failure: refused}, want: "Failing: endpoint-unreachable"},
	} {
		t.Run(name, func(t *testing.T) {
			n := vnodetest.Node(t, tc.edits...)
			facts := &cluster{now: vnodetest.Now, incomplete: tc.incomplete, pods: map[string][]*corev1.Pod{}}
			if tc.hosted != "" {
				facts.pods[n.Name] = []*corev1.Pod{vnodetest.Pod(t, tc.hosted)}
			}
			if tc.waiting != "" {
				facts.waiting = classifyWaiting([]*corev1.Pod{vnodetest.Pod(t, tc.waiting)}, []*corev1.Node{n.Node, machine})
			}
			d := facts.diagnose(n, tc.probe)
			if got := causes(d); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			for _, f := range d.Findings {
				if d.Verdict == diagnosis.Failing && len(f.Next) == 0 {
					t.Errorf("%s has no fix", f.Cause)
				}
				if strings.HasPrefix(name, "loopback") && f.Cause == causeEndpointUnreachable && !strings.Contains(f.Summary, "--address") {
					t.Errorf("%q does not name --address", f.Summary)
				}
			}
		})
	}
}

func TestDoctorOnDaemonSets(t *testing.T) {
	const everywhere = "tolerations: [{operator: Exists}]\n"
	affinity := func(key, value string) string {
		return fmt.Sprintf("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}", key, value)
	}
	for name, tc := range map[string]struct {
		template string
		edits    vnodetest.Edits
		fix      string
	}{
		"tolerates everything": {template: everywhere, fix: `[{"matchExpressions":[{"key":"type","operator":"NotIn","values":["virtual-kubelet"]}]}]`},
		"keeps its own terms":  {template: everywhere + affinity("kubernetes.io/os", "linux"), fix: `"values":["linux"]},{"key":"type","operator":"NotIn"`},
		"a node with no label": {template: everywhere, edits: vnodetest.Edits{vnodetest.Unlabelled("type")}, fix: `{"key":"metadata.name","operator":"NotIn","values":["vk"]}`},
		"selects the node":     {template: everywhere + affinity("type", "virtual-kubelet")},
		"a simulated node":     {template: everywhere, edits: vnodetest.Edits{func(n *observed.Node) { n.Spec.Taints[0].Value = "mock" }}},
		"names the taint":      {template: "tolerations: [{key: virtual-kubelet.io/provider, operator: Exists}]"},
		"the vendor runs none": {template: everywhere + affinity("type", "virtual-kubelet"), edits: vnodetest.Edits{vnodetest.OnAzure}, fix: "NotIn"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := vnodetest.Pod(t, tc.template)
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "set", Controller: new(true)}}
			set := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}}}
			facts := &cluster{now: vnodetest.Now, pods: map[string][]*corev1.Pod{"vk": {pod}}, daemonSets: map[types.UID]*appsv1.DaemonSet{"set": set}}
			found := facts.diagnose(vnodetest.Node(t, tc.edits...), probeResult{}).Findings[0]
			if stray := found.Cause == causeStrayDaemonSet; stray != (tc.fix != "") || (stray && !strings.Contains(found.Next[0].String(), tc.fix)) {
				t.Errorf("got %+v, want a fix with %q", found, tc.fix)
			}
		})
	}
}

func TestDoctorServesANodeAgainAsItWas(t *testing.T) {
	const prune = "kubectl vk prune vk --older-than 0s  # if it is gone for good"
	for recorded, want := range map[string]string{
		`["kubectl","vk","run","vk","--cpu=8","--no-taint","--mock-bare"]`: "kubectl vk run vk --provider mock --cpu=8 --no-taint --mock-bare",
		`["kubectl","vk","run","--v","--server=elsewhere","--cpu=8"]`:      "kubectl vk run vk --provider mock --cpu=8",
		``:                       "kubectl vk run vk --provider mock  # add its earlier flags, which it did not record",
		`["outside","run","vk"]`: prune,
	} {
		n := vnodetest.Node(t, vnodetest.Renewed(time.Hour), func(n *observed.Node) {
			n.Labels[contract.ProviderLabel] = "mock"
			n.Annotations = map[string]string{contract.CommandAnnotation: recorded}
		})
		found := (&cluster{now: vnodetest.Now}).diagnose(n, probeResult{}).Findings[0]
		if got := found.Next[0].String(); got != want {
			t.Errorf("after %s: got %q, want %q", recorded, got, want)
		}
	}
}

func TestDoctorOnlyWarnsOfPodsWithTroublesOfTheirOwn(t *testing.T) {
	pod := vnodetest.Pod(t, "containers: [{name: main}]")
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "InvalidImageName"}}},
	}
	pod.Spec.NodeName, pod.Status.Phase = "vk", corev1.PodPending
	facts := &cluster{
		now: vnodetest.Now, pods: map[string][]*corev1.Pod{"vk": {pod}},
		diagnoses: map[types.UID]lifecycle.PodDiagnosis{pod.UID: lifecycle.Diagnose(pod, nil, vnodetest.Now)},
	}
	if got, want := causes(facts.diagnose(vnodetest.Node(t), probeResult{})), "Healthy: healthy (pods-not-running)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProbeEndpoint(t *testing.T) {
	for _, tc := range []struct {
		code                       int
		body                       string
		reached, failed, forbidden bool
	}{
		{code: 200, reached: true},
		{code: 404, reached: true},
		{code: 401, failed: true},
		{code: 403, failed: true},
		{code: 503, failed: true},
		{code: 403, body: vnodetest.ProxyDenied, forbidden: true},
	} {
		got := probeEndpoint(t.Context(), vnodetest.NodeProxy(t, "healthz", tc.code, tc.body), vnodetest.Node(t), nil, vnodetest.Now)
		if got.reached != tc.reached || (got.failure != nil) != tc.failed || (got.forbidden != "") != tc.forbidden {
			t.Errorf("%d %s: got %+v", tc.code, tc.body, got)
		}
	}
}
