package kueue

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that lie in a queue's settings.
var (
	CauseQueueMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-missing", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The object names no LocalQueue or one that does not exist, or that queue's ClusterQueue does not exist.",
		Fix:     "Correct the label kueue.x-k8s.io/queue-name, or have the queue created.",
	})
	CauseQueueStopped = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-stopped", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The LocalQueue or its ClusterQueue admits nothing: it is on hold, or lacks a flavor or an admission check.",
		Fix:     "Ask the queue's administrator, or use another queue.",
	})
	CauseRefused = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-refused", Area: diagnosis.Queueing, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The ClusterQueue does not serve this namespace, or Kueue finds the pods' resources invalid.",
		Fix:     "Use a queue that is meant for the namespace, or correct the requests and limits.",
	})
)

var (
	queueMissing = regexp.MustCompile(`^(LocalQueue|ClusterQueue) +(\S*) +(?:doesn't exist|not found|is terminating or missing)`)
	queueStopped = regexp.MustCompile(`^(LocalQueue|ClusterQueue) (\S+) is (?:inactive|stopped)`)
)

func (e *explainer) unusableQueue() (diagnosis.Finding, bool) {
	if e.w.keepsQuota() {
		return diagnosis.Finding{}, false
	}
	namespace, refusal := e.Object.GetNamespace(), e.w.Refusal()
	if f, unusable := e.Queues.unusable(); unusable {
		return f, true
	}
	// What was read of the queues is newer than the Workload's message.
	unread := e.Queues.Cluster == nil
	missing, held := queueMissing.FindStringSubmatch(refusal), queueStopped.FindStringSubmatch(refusal)
	switch {
	case unread && missing != nil && missing[1] == "LocalQueue":
		return noLocalQueue(namespace, missing[2]), e.Queues.Local == nil
	case unread && missing != nil:
		return noClusterQueue(e.Queue(), missing[2]), true
	case unread && held != nil:
		return stopped(held[1], namespace, held[2], "is inactive"), true
	case strings.Contains(refusal, "namespace doesn't match ClusterQueue selector"):
		return namespaceRefused(namespace, e.Queue()), true
	case strings.HasPrefix(refusal, "resources validation failed"),
		strings.HasPrefix(refusal, "resources didn't satisfy LimitRange"):
		return diagnosis.Found(CauseRefused, "Kueue will never admit it: %s", refusal), true
	}
	return diagnosis.Finding{}, false
}

// unusable says why the queues admit nothing, as far as they were read.
func (q *Queues) unusable() (diagnosis.Finding, bool) {
	if q.Local == nil {
		return diagnosis.Finding{}, false
	}
	local, cluster := q.Local, q.Local.Spec.ClusterQueue
	if policy := local.Spec.StopPolicy; policy.stops() {
		return stopped("LocalQueue", local.Namespace, local.Name, "has stopPolicy "+string(policy)), true
	}
	if q.Cluster == nil {
		// Whoever may not read ClusterQueues learns this much from the LocalQueue.
		switch inactive(local.Status.Conditions).Reason {
		case "ClusterQueueDoesNotExist":
			return noClusterQueue(local.Name, cluster), true
		case "ClusterQueueIsInactive":
			return stopped("ClusterQueue", "", cluster, "is inactive"), true
		}
		return diagnosis.Finding{}, false
	}
	if policy := q.Cluster.Spec.StopPolicy; policy.stops() {
		return stopped("ClusterQueue", "", cluster, "has stopPolicy "+string(policy)), true
	}
	active := inactive(q.Cluster.Status.Conditions)
	if active.Reason == "" || active.Reason == "Stopped" {
		return diagnosis.Finding{}, false
	}
	return stopped("ClusterQueue", "", cluster, "is inactive ("+active.Reason+")").
		Because(diagnosis.SourceQueue, active.Message), true
}

// inactive is a queue's condition Active if that is false.
func inactive(conditions []metav1.Condition) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, "Active"); c != nil && c.Status == metav1.ConditionFalse {
		return *c
	}
	return metav1.Condition{}
}

// noLocalQueue is the finding for a queue name that is wrong or empty.
func noLocalQueue(namespace, name string) diagnosis.Finding {
	f := diagnosis.Found(CauseQueueMissing, "its LocalQueue %q does not exist in namespace %s", name, namespace)
	if name == "" {
		f = diagnosis.Found(CauseQueueMissing, "Kueue holds it, and it names no queue in the label %s", LabelQueue)
	}
	return f.Try(diagnosis.Kubectl(namespace, "get", "localqueues"))
}

// namespaceRefused is the finding for a namespace that a ClusterQueue does not select.
func namespaceRefused(namespace, queue string) diagnosis.Finding {
	return diagnosis.Found(CauseRefused, "the ClusterQueue behind queue %q does not select namespace %s", queue, namespace).
		Try(diagnosis.Kubectl(namespace, "get", "localqueues"))
}

func noClusterQueue(local, cluster string) diagnosis.Finding {
	return diagnosis.Found(CauseQueueMissing, "its LocalQueue %q leads to ClusterQueue %q, which does not exist", local, cluster).
		Try(diagnosis.Kubectl("", "get", "clusterqueues"))
}

func stopped(kind, namespace, name, how string) diagnosis.Finding {
	if kind == "ClusterQueue" {
		namespace = ""
	}
	return diagnosis.Found(CauseQueueStopped, "%s %q %s, so it admits nothing", kind, name, how).
		Try(diagnosis.Kubectl(namespace, "describe", strings.ToLower(kind), name))
}
