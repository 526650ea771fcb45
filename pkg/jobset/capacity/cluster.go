// Package capacity finds the largest number of pods per Job that can be scheduled now, from the
// room on the nodes, the namespace's ResourceQuotas and Kueue's quota.
package capacity

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Cluster is all that the largest size is decided from.
type Cluster struct {
	Nodes []*corev1.Node
	// Pods are those of all namespaces.
	Pods   []*corev1.Pod
	Quotas []*corev1.ResourceQuota
	Queue  queueing.State
	// Admitted holds a pod of each replicated job as the server would create it, where that is known.
	Admitted map[string]*corev1.Pod
	// Missing is what could not be read, and may allow fewer pods.
	Missing diagnosis.Gaps
}

var quotas = client.Kind[corev1.ResourceQuota]{Resource: corev1.SchemeGroupVersion.WithResource("resourcequotas")}

// unendedPods selects the pods that may hold room on a node.
var unendedPods = client.Query{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}

// Read lists the nodes, all pods and the JobSet's ResourceQuotas. It leaves Queue to the caller.
func Read(ctx context.Context, c *client.Client, js *model.JobSet) (*Cluster, error) {
	var (
		cluster = &Cluster{}
		err     error
	)
	if cluster.Nodes, err = client.List(ctx, c, client.Nodes, client.Query{}); err != nil {
		return nil, Explain(err)
	}
	err = client.Each(ctx, c, client.Pods, unendedPods, func(pod *corev1.Pod) error {
		pod.ManagedFields = nil
		cluster.Pods = append(cluster.Pods, pod)
		return nil
	})
	if err != nil {
		return nil, Explain(err)
	}
	cluster.Quotas, err = client.List(ctx, c, quotas, client.Query{Namespace: js.Namespace})
	if err := cluster.Missing.Tolerate(quotas.Resource.Resource, err); err != nil {
		return nil, err
	}
	cluster.Admitted = tryPods(ctx, c, js)
	return cluster, nil
}

// Explain says why a list of nodes or pods that was refused is needed.
func Explain(err error) error {
	var status apierrors.APIStatus
	if !apierrors.IsForbidden(err) || !errors.As(err, &status) {
		return err
	}
	kind := ptr.Deref(status.Status().Details, metav1.StatusDetails{}).Kind
	if kind == "nodes" || kind == "pods" {
		return fmt.Errorf("the free room cannot be known without the nodes and the pods of all namespaces: %w", err)
	}
	return err
}

// tryPods creates a pod of each replicated job as a dry run, since admission adds to what a pod
// needs: default requests, sidecars, a namespace's node selector. It leaves out those that fail.
func tryPods(ctx context.Context, c *client.Client, js *model.JobSet) map[string]*corev1.Pod {
	admitted := map[string]*corev1.Pod{}
	for i, rjob := range js.Spec.ReplicatedJobs {
		template, _, _ := unstructured.NestedMap(model.SampleJob(js, i).Object, "spec", "template")
		manifest := &unstructured.Unstructured{Object: template}
		manifest.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
		manifest.SetNamespace(js.Namespace)
		manifest.SetName(client.GenerateName(js.Name + "-"))
		dryRun := client.CreateOptions{DryRun: client.DryRunServer, AllowUnknownFields: true}
		if pod, err := client.Create(ctx, c, client.Pods, manifest, dryRun); err == nil {
			admitted[rjob.Name] = pod
		}
	}
	return admitted
}

// sample is the next pod of a replicated job: from a dry run, or like one that exists, or else
// from the bare template.
func (c *Cluster) sample(js *model.JobSet, rjob *model.ReplicatedJob) *corev1.Pod {
	template := &rjob.Template.Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	existing := slices.IndexFunc(c.Pods, func(pod *corev1.Pod) bool {
		return belongsTo(pod, js) && pod.Labels[model.LabelReplicatedJob] == rjob.Name
	})
	if admitted := c.Admitted[rjob.Name]; admitted != nil {
		pod = admitted
	} else if existing >= 0 {
		pod = c.Pods[existing]
	}
	pod = pod.DeepCopy()
	pod.Namespace, pod.Status, pod.Spec.NodeName = js.Namespace, corev1.PodStatus{}, template.Spec.NodeName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, model.LabelName, js.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, model.LabelReplicatedJob, rjob.Name)
	// JobSet's webhook ties an existing pod to the domain of its own Job.
	if topology := exclusiveTopology(js, rjob); topology != "" && c.Admitted[rjob.Name] == nil {
		pod.Spec.Affinity = template.Spec.Affinity
		if _, asked := template.Spec.NodeSelector[topology]; !asked {
			delete(pod.Spec.NodeSelector, topology)
		}
	}
	if js.Spec.Suspend {
		c.addFlavors(pod, js, rjob)
	}
	return pod
}

// addFlavors adds what Kueue would on admission.
func (c *Cluster) addFlavors(pod *corev1.Pod, js *model.JobSet, rjob *model.ReplicatedJob) {
	fit := c.Queue.Fit(js, rjob.Name, model.Size{Replicas: rjob.JobCount(), Pods: 1})
	for _, name := range fit.Flavors[rjob.Name] {
		if flavor := c.Queue.Queues.Flavor(name); flavor != nil {
			pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, flavor.Spec.NodeLabels)
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, flavor.Spec.Tolerations...)
		}
	}
}

func belongsTo(pod *corev1.Pod, js *model.JobSet) bool {
	return pod.Namespace == js.Namespace && pod.Labels[model.LabelName] == js.Name
}

func (c *Cluster) podsOf(js *model.JobSet) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(c.Pods), func(pod *corev1.Pod) bool { return !belongsTo(pod, js) })
}
