package vnode

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
)

// The causes that Doctor finds, besides those that package lifecycle gives a node's pods.
const (
	CauseStaleLease          diagnosis.Cause = "stale-lease"
	CauseStrandedPods        diagnosis.Cause = "stranded-pods"
	CauseNodeCordoned        diagnosis.Cause = "node-cordoned"
	CauseNodeFull            diagnosis.Cause = "node-full"
	CauseMissingToleration   diagnosis.Cause = "missing-toleration"
	CauseMissingOSLabel      diagnosis.Cause = "missing-os-label"
	CauseStrayDaemonSet      diagnosis.Cause = "stray-daemonset"
	CauseEndpointUnreachable diagnosis.Cause = "endpoint-unreachable"
	CauseEndpointLoopback    diagnosis.Cause = "endpoint-loopback"
	CauseProviderCannotRun   diagnosis.Cause = "provider-cannot-run"
	CausePodsNotRunning      diagnosis.Cause = "pods-not-running"
)

// DoctorOptions choose what Doctor examines.
type DoctorOptions struct {
	Selection
	// Namespace limits the unscheduled pods that are considered. Empty is all namespaces.
	Namespace string
}

// NodeDiagnosis says why a virtual node gets no pods, or why its pods do not run.
type NodeDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref `json:"metadata"`
	Provider        string     `json:"provider"`
	// Verdict is Failing with a finding, Unknown if none was found but leases or pods could not be read, else Healthy.
	Verdict diagnosis.Verdict `json:"verdict"`
	// Findings is never empty: a node that is well has the cause "healthy".
	Findings []diagnosis.Finding `json:"findings"`
	// Warnings harm no pod now, or are not the node's doing. They do not change the verdict.
	Warnings []diagnosis.Finding `json:"warnings,omitempty"`
	Missing  diagnosis.Gaps      `json:"missing,omitempty"`
}

// cluster is what Doctor reads once, for all nodes.
type cluster struct {
	now  time.Time
	pods map[string][]*corev1.Pod
	// waiting holds the pods that the scheduler could not place.
	waiting    []waitingPod
	daemonSets map[types.UID]*appsv1.DaemonSet
	// diagnoses explain the pods on the nodes that have not come to run.
	diagnoses map[types.UID]lifecycle.PodDiagnosis
	// blind is set if evidence is missing without which a node cannot be called healthy.
	blind   bool
	missing diagnosis.Gaps
}

// Doctor examines the nodes. It is an error if there are none.
func Doctor(ctx context.Context, c *client.Client, opts DoctorOptions) ([]NodeDiagnosis, error) {
	nodes, err := opts.readSome(ctx, c)
	if err != nil {
		return nil, err
	}
	facts := &cluster{}
	if err := facts.collect(ctx, c, nodes, opts.Namespace); err != nil {
		return nil, err
	}
	diagnoses := make([]NodeDiagnosis, len(nodes))
	client.Bulk(ctx, indexes(nodes), client.BulkOptions[int]{Workers: 32}, func(i int) error {
		diagnoses[i] = facts.diagnose(nodes[i], probeEndpoint(ctx, c, nodes[i], facts.pods[nodes[i].Name], facts.now))
		return nil
	})
	return diagnoses, ctx.Err()
}

func (f *cluster) collect(ctx context.Context, c *client.Client, nodes []observed, namespace string) (err error) {
	if err := f.missing.Tolerate("leases", readLeases(ctx, c, nodes)); err != nil {
		return err
	}
	// Taken now, so that slow reads below do not age the heartbeats.
	f.now = time.Now()
	f.pods, err = podsByNode(ctx, c, nodes)
	if err := f.missing.Tolerate("pods", err); err != nil {
		return err
	}
	f.waiting, err = readWaiting(ctx, c, namespace)
	if err := f.missing.Tolerate("unscheduled pods", err); err != nil {
		return err
	}
	f.blind = len(f.missing) > 0

	var troubled []*corev1.Pod
	hasDaemons := false
	for _, n := range nodes {
		for _, pod := range f.pods[n.Name] {
			hasDaemons = hasDaemons || daemonSetOf(pod) != nil
			if !n.stale(f.now) && notRunning(pod) {
				troubled = append(troubled, pod)
			}
		}
	}
	if hasDaemons {
		f.daemonSets = map[types.UID]*appsv1.DaemonSet{}
		err := client.Each(ctx, c, client.DaemonSets, client.Query{}, func(set *appsv1.DaemonSet) error {
			f.daemonSets[set.UID] = set
			return nil
		})
		if err := f.missing.Tolerate("daemonsets", err); err != nil {
			return err
		}
	}
	if len(troubled) == 0 {
		return nil
	}
	explained, err := collect.Explain(ctx, c, troubled, collect.Options{SkipLogs: true})
	f.diagnoses = map[types.UID]lifecycle.PodDiagnosis{}
	for _, d := range explained {
		f.diagnoses[d.Metadata.UID] = d
	}
	return err
}

// notRunning picks the pods that a node may have failed: those that wait, and those that it turned away.
func notRunning(pod *corev1.Pod) bool {
	if podfacts.Ended(pod) {
		return pod.Status.Reason != ""
	}
	return podStatus(pod) != string(corev1.PodRunning)
}

// exam gathers what the checks find on one node.
type exam struct {
	*cluster
	node               observed
	hosted             []*corev1.Pod
	findings, warnings []diagnosis.Finding
	// free is worked out when first needed.
	free corev1.ResourceList
}

func (f *cluster) diagnose(n observed, probe probeResult) NodeDiagnosis {
	e := &exam{cluster: f, node: n, hosted: f.pods[n.Name]}
	e.checkHeartbeat()
	// Nothing else about a dead node is worth mending first.
	if !n.stale(f.now) {
		e.checkState()
		e.checkWaiting()
		e.checkDaemonSets()
		e.checkHosted()
		e.checkEndpoint(probe)
	}
	d := NodeDiagnosis{
		TypeMeta: client.TypeMeta("NodeDiagnosis"), Metadata: client.RefOf(n), Provider: n.match.Provider,
		Verdict: diagnosis.Failing, Findings: e.findings, Warnings: e.warnings, Missing: slices.Clone(f.missing),
	}
	if probe.forbidden != "" {
		d.Missing.Add(diagnosis.Gap{What: probe.forbidden, Why: diagnosis.Forbidden})
	}
	switch {
	case len(d.Findings) > 0:
	case f.blind:
		d.Verdict = diagnosis.Unknown
		d.Findings = []diagnosis.Finding{{Cause: diagnosis.CauseUnknown, Summary: "nothing is wrong in what could be read, but leases or pods could not be"}}
	default:
		d.Verdict = diagnosis.Healthy
		d.Findings = []diagnosis.Finding{{Cause: diagnosis.CauseHealthy, Summary: "the node is ready and holds " + text.Count(int(requestedBy(e.hosted).Pods), "pod")}}
	}
	return d
}

// examples names the first few pods as evidence.
func examples(pods []*corev1.Pod, fact func(*corev1.Pod) string) []diagnosis.Evidence {
	const shown = 3
	var evidence []diagnosis.Evidence
	for _, pod := range pods[:min(len(pods), shown)] {
		evidence = append(evidence, diagnosis.Evidence{Source: diagnosis.SourcePod, Text: client.RefOf(pod).String() + ": " + fact(pod)})
	}
	if len(pods) > shown {
		evidence = append(evidence, diagnosis.Evidence{Source: diagnosis.SourcePod, Text: fmt.Sprintf("and %d more", len(pods)-shown)})
	}
	return evidence
}

func nodeEvidence(format string, args ...any) []diagnosis.Evidence {
	return []diagnosis.Evidence{{Source: diagnosis.SourceNode, Text: fmt.Sprintf(format, args...)}}
}

// vk is a command of this plugin about the node.
func (e *exam) vk(verb string, flags ...string) diagnosis.Command {
	return diagnosis.Kubectl("", append([]string{"vk", verb, e.node.Name}, flags...)...)
}
