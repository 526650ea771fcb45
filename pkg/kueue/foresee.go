package kueue

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Foresee says what would hold an object that Kueue is about to be given: a permanent finding if it
// would never be admitted, another if it would wait for quota, and none if nothing is known to.
// Without Kueue, the error is a [client.NotInstalledError].
func Foresee(ctx context.Context, c *client.Client, obj metav1.Object, sets []PodSet) ([]diagnosis.Finding, diagnosis.Gaps, error) {
	namespace, queue := obj.GetNamespace(), obj.GetLabels()[LabelQueue]
	if queue == "" {
		if _, err := List(ctx, c, localQueues, client.Query{Namespace: namespace}); err != nil {
			var gaps diagnosis.Gaps
			err = gaps.Tolerate(localQueues.Resource.Resource, err)
			return nil, gaps, err
		}
		return noLocalQueue(namespace, "").Alone(), nil, nil
	}
	q, gaps, err := ReadQueues(ctx, c, namespace, queue)
	if err != nil {
		return nil, gaps, err
	}
	if f, unusable := q.unusable(); unusable {
		return f.Alone(), gaps, nil
	}
	switch {
	case q.Local == nil && len(gaps) == 0:
		return noLocalQueue(namespace, queue).Alone(), gaps, nil
	case q.Cluster == nil && len(gaps) == 0:
		return noClusterQueue(queue, q.Local.Spec.ClusterQueue).Alone(), gaps, nil
	case q.Cluster != nil && !selects(ctx, c, q.Cluster, namespace):
		return namespaceRefused(namespace, queue).Alone(), gaps, nil
	}
	if class := MissingClass(ctx, c, obj, sets); class != "" {
		return noClass(class).Alone(), gaps, nil
	}
	if len(sets) > mostPodSets {
		if refusal := tryPodSets(ctx, c, namespace, sets, &gaps); refusal != "" {
			return diagnosis.Found(CauseNoWorkload, "Kueue cannot queue its %d pod templates: %s", len(sets), refusal).
				Final().Alone(), gaps, nil
		}
	}
	switch fit := q.Fit(sets); fit.When {
	case Never:
		return neverFits(fit.Cause, queue, fit.Reason).Alone(), gaps, nil
	case Later:
		return diagnosis.Found(fit.Cause, "the quota of queue %q is in use: %s", queue, fit.Reason).Alone(), gaps, nil
	}
	return nil, gaps, nil
}

// selects is true if the namespace cannot be read. A ClusterQueue without a selector selects none.
func selects(ctx context.Context, c *client.Client, queue *ClusterQueue, name string) bool {
	selector, err := metav1.LabelSelectorAsSelector(queue.Spec.NamespaceSelector)
	if err != nil || selector.Empty() {
		return true
	}
	namespace, err := client.Get(ctx, c, client.Namespaces, "", name)
	return err != nil || selector.Matches(labels.Set(namespace.Labels))
}

// tryPodSets asks the server whether a Workload may have so many pod sets, which differs by version.
func tryPodSets(ctx context.Context, c *client.Client, namespace string, sets []PodSet, gaps *diagnosis.Gaps) (refusal string) {
	trial := &Workload{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "trial-"}}
	for _, set := range sets {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "trial", Image: "trial"}}}
		trial.Spec.PodSets = append(trial.Spec.PodSets,
			PodSet{Name: set.Name, Count: 1, Template: corev1.PodTemplateSpec{Spec: spec}})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(trial)
	if err == nil {
		delete(fields, "status")
		unstructured.RemoveNestedField(fields, "spec", "queueName")
		err = Served(Workloads, func(kind client.Kind[Workload]) error {
			obj := &unstructured.Unstructured{Object: fields}
			obj.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind("Workload"))
			_, err := client.Create(ctx, c, kind, obj, client.CreateOptions{DryRun: client.DryRunServer})
			return err
		})
	}
	cause, tooMany := apierrors.StatusCause(err, metav1.CauseTypeTooMany)
	if tooMany && strings.HasSuffix(cause.Field, "podSets") {
		return cause.Field + ": " + cause.Message
	}
	if err != nil {
		gaps.Note("whether Kueue takes more than 8 pod templates", err)
	}
	return ""
}

func noClass(name string) diagnosis.Finding {
	return diagnosis.Found(CauseNoWorkload, "Kueue cannot queue it, since its priority class %q does not exist", name).
		Try(diagnosis.Kubectl("", "get", "workloadpriorityclasses,priorityclasses")).Final()
}
