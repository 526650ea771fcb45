// Package doctor says why a virtual node gets no pods, or why its pods do not run.
package doctor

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
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// Options choose what Examine looks at.
type Options struct {
	vnode.Selection
	// Namespace limits the unscheduled pods that are considered. Empty is all namespaces.
	Namespace string
}

// NodeDiagnosis says why a virtual node gets no pods, or why its pods do not run.
type NodeDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata names the node.
	Metadata client.Ref `json:"metadata"`
	// Provider is a short name such as "mock" or "azure".
	Provider string `json:"provider"`
	// Verdict is Failing with a finding, Unknown if none was found but leases or pods could not be read, else Healthy.
	Verdict diagnosis.Verdict `json:"verdict"`
	// Findings is never empty: a node that is well has the cause "healthy".
	Findings []diagnosis.Finding `json:"findings"`
	// Warnings harm no pod now, or are not the node's doing. They do not change the verdict.
	Warnings []diagnosis.Finding `json:"warnings,omitempty"`
	// Missing names the evidence that could not be read.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// cluster is what Examine reads once, for all nodes.
type cluster struct {
	now  time.Time
	pods observed.PodsByNode
	// waiting holds the pods that the scheduler could not place.
	waiting    []waitingPod
	daemonSets map[types.UID]*appsv1.DaemonSet
	// diagnoses explain the pods on the nodes that have not come to run.
	diagnoses map[types.UID]lifecycle.PodDiagnosis
	// incomplete is set if evidence is missing without which a node cannot be called healthy.
	incomplete bool
	missing    diagnosis.Gaps
}

// Examine diagnoses the nodes. It is an error if there are none.
func Examine(ctx context.Context, c *client.Client, opts Options) ([]NodeDiagnosis, error) {
	nodes, err := observed.ReadSome(ctx, c, opts.Selection)
	if err != nil {
		return nil, err
	}
	facts := &cluster{pods: observed.PodsByNode{}}
	if err := facts.collect(ctx, c, nodes, opts.Namespace); err != nil {
		return nil, err
	}
	diagnoses := make([]NodeDiagnosis, len(nodes))
	err = observed.AskEach(ctx, nodes, func(i int) {
		diagnoses[i] = facts.diagnose(nodes[i], probeEndpoint(ctx, c, nodes[i], facts.pods[nodes[i].Name], facts.now))
	})
	return diagnoses, err
}

func (f *cluster) collect(ctx context.Context, c *client.Client, nodes []observed.Node, namespace string) (err error) {
	if f.now, err = observed.ReadLeasesAndPods(ctx, c, nodes, &f.missing, f.pods.Add); err != nil {
		return err
	}
	f.waiting, err = readWaiting(ctx, c, namespace)
	if err := f.missing.Tolerate("unscheduled pods", err); err != nil {
		return err
	}
	f.incomplete = len(f.missing) > 0

	var troubled []*corev1.Pod
	hasDaemons := false
	for _, n := range nodes {
		for _, pod := range f.pods[n.Name] {
			hasDaemons = hasDaemons || daemonSetOf(pod) != nil
			if !n.Stale(f.now) && notRunning(pod) {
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
	return podfacts.Status(pod) != string(corev1.PodRunning)
}

// nodeReport gathers what the checks find on one node.
type nodeReport struct {
	*cluster
	node               observed.Node
	hosted             []*corev1.Pod
	findings, warnings []diagnosis.Finding
	// free is worked out when first needed.
	free corev1.ResourceList
}

func (f *cluster) diagnose(n observed.Node, probe probeResult) NodeDiagnosis {
	r := &nodeReport{cluster: f, node: n, hosted: f.pods[n.Name]}
	r.checkHeartbeat()
	// Nothing else about a dead node is worth mending first.
	if !n.Stale(f.now) {
		r.checkState()
		r.checkWaiting()
		r.checkDaemonSets()
		r.checkHosted()
		r.checkEndpoint(probe)
	}
	d := NodeDiagnosis{
		TypeMeta: client.TypeMeta("NodeDiagnosis"), Metadata: client.RefOf(n), Provider: n.Match.Provider,
		Verdict: diagnosis.Failing, Findings: r.findings, Warnings: r.warnings, Missing: slices.Clone(f.missing),
	}
	if probe.forbidden != "" {
		d.Missing.Add(diagnosis.Gap{What: probe.forbidden, Why: diagnosis.Forbidden})
	}
	switch {
	case len(d.Findings) > 0:
	case f.incomplete:
		d.Verdict = diagnosis.Unknown
		d.Findings = diagnosis.Found(diagnosis.CauseUnknown,
			"nothing is wrong in what could be read, but leases or pods could not be").Alone()
	default:
		d.Verdict = diagnosis.Healthy
		d.Findings = diagnosis.Found(diagnosis.CauseHealthy,
			"the node is ready and holds %s", text.Count(len(observed.Unfinished(r.hosted)), "pod")).Alone()
	}
	return d
}

// examples names the first few pods as evidence.
func examples(pods []*corev1.Pod, fact func(*corev1.Pod) string) []diagnosis.Evidence {
	const shown = 3
	var evidence []diagnosis.Evidence
	for _, pod := range pods[:min(len(pods), shown)] {
		evidence = append(evidence, diagnosis.Evidence{
			Source: diagnosis.SourcePod, Text: client.RefOf(pod).String() + ": " + fact(pod),
		})
	}
	if len(pods) > shown {
		evidence = append(evidence, diagnosis.Evidence{
			Source: diagnosis.SourcePod, Text: fmt.Sprintf("and %d more", len(pods)-shown),
		})
	}
	return evidence
}

func (r *nodeReport) fail(f diagnosis.Finding) {
	r.findings = append(r.findings, f.As(diagnosis.Failing))
}
func (r *nodeReport) warn(f diagnosis.Finding) {
	r.warnings = append(r.warnings, f.As(diagnosis.Healthy))
}

// vk is a command of this plugin about the node.
func (r *nodeReport) vk(verb string, flags ...string) diagnosis.Command {
	return diagnosis.Kubectl("", append([]string{"vk", verb, r.node.Name}, flags...)...).On("Node", r.node.Name)
}
