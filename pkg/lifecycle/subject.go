package lifecycle

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/logtext"
)

// subject is a pod under diagnosis, with the evidence that belongs to it.
type subject struct {
	*corev1.Pod
	snapshot *Snapshot
	now      time.Time
	events   eventList
	node     *corev1.Node // nil if unscheduled or not in the snapshot
	gone     time.Time    // set if a trace saw the pod disappear
	missing  diagnosis.Gaps

	// The rules note here what they looked for, so that the collector fetches that and no more.
	wantedLogs  []logKey
	wantedPeers []peerQuery
}

// peerQuery picks the other pods that explain a finding, such as the holder of a host port.
type peerQuery struct {
	id    string // equal for queries that match the same pods
	match func(*corev1.Pod) bool
}

func newSubject(pod *corev1.Pod, s *Snapshot, now time.Time) *subject {
	if s == nil {
		s = &Snapshot{}
	}
	p := &subject{Pod: pod, snapshot: s, now: now}
	// How a pod was before it was cleaned up says more than its last moments do.
	if h := s.histories[keyOf(pod)]; h != nil && !h.gone.IsZero() && h.beforeDeletion != nil {
		p.Pod, p.gone, p.now = h.beforeDeletion, h.gone, firstSet(h.seen[deletionRequested], h.gone)
	}
	p.events = s.eventsAbout("Pod", p.Pod)
	p.node = lookup[*corev1.Node](s, "Node", "", p.Spec.NodeName)
	if !p.gone.IsZero() && nodeReadiness(p.node).LastTransitionTime.After(p.now) {
		p.node = nil // what became of the node later says nothing about this pod
	}
	return p
}

func (p *subject) kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(p.Namespace, args...)
}

// onPod is a command that needs the pod to exist.
func (p *subject) onPod(args ...string) diagnosis.Command {
	return p.kubectl(args...).On("Pod", p.Name)
}

func (p *subject) describe() diagnosis.Command { return p.onPod("describe", "pod", p.Name) }

func (p *subject) describeNode() diagnosis.Command {
	return diagnosis.Kubectl("", "describe", "node", p.Spec.NodeName)
}

func (p *subject) showField(path string) diagnosis.Command {
	return p.onPod("get", "pod", p.Name, "-o", "jsonpath={"+path+"}")
}

func (p *subject) logsCommand(container string, previous bool) diagnosis.Command {
	args := []string{"logs", p.Name, "-c", container}
	if previous {
		args = append(args, "--previous")
	}
	return p.onPod(args...)
}

func (p *subject) waitCommand() diagnosis.Command { return p.onPod("vk", "pod", "wait", p.Name) }

// log returns the lines of the first of the given runs that the snapshot has.
func (p *subject) log(container string, previous ...bool) []string {
	var failure diagnosis.Reason
	for _, prev := range previous {
		key := logKey{keyOf(p.Pod), container, prev}
		p.wantedLogs = append(p.wantedLogs, key)
		if reason := p.snapshot.logErrors[key]; reason != "" {
			failure = reason
		}
		if lines := logtext.Lines(p.snapshot.logText(key)); len(lines) > 0 {
			if lender := p.snapshot.lentLogs[key]; lender != "" {
				why := "not read; the one shown is from pod " + lender + ", which fails alike"
				p.missing.Add(diagnosis.Gap{What: "log of " + container, Why: diagnosis.Reason(why)})
			}
			return lines
		}
	}
	if failure != "" {
		p.missing.Add(diagnosis.Gap{What: "log of " + container, Why: failure})
	}
	return nil
}

func (s *Snapshot) logText(key logKey) string {
	if log, ok := s.logs[key]; ok {
		return log.Text
	}
	key.pod.uid = ""
	return s.logs[key].Text
}

// peersKept is one more than a finding names, to show that there are others.
const peersKept = 4

// peers returns the first few of the other live pods that match.
func (p *subject) peers(id string, match func(*corev1.Pod) bool) []*corev1.Pod {
	live := func(other *corev1.Pod) bool {
		return other.Spec.NodeName != "" && !podfacts.Ended(other) && match(other)
	}
	p.wantedPeers = append(p.wantedPeers, peerQuery{id, live})
	first := remember(&p.snapshot.aboutPods, id, func() (out []*corev1.Pod) {
		for _, other := range p.snapshot.pods {
			if live(other) && !p.snapshot.Gone(other) {
				out = append(out, other)
			}
		}
		slices.SortFunc(out, comparePods)
		return slices.Clone(out[:min(len(out), peersKept+1)])
	})
	return slices.DeleteFunc(slices.Clone(first), func(other *corev1.Pod) bool { return keyOf(other) == keyOf(p.Pod) })
}

// Gone reports whether the snapshot comes from a trace that saw the pod disappear.
func (s *Snapshot) Gone(pod *corev1.Pod) bool {
	h := s.histories[keyOf(pod)]
	return h != nil && !h.gone.IsZero()
}

// ownerOf names the workload that people know the pod by, as "Kind/name".
func ownerOf(pod *corev1.Pod, s *Snapshot) string {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil || ref.Kind == "Node" {
		return ""
	}
	switch ref.Kind {
	case "ReplicaSet":
		// The hash saves a request for the ReplicaSet.
		name, hashed := strings.CutSuffix(ref.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		if hashed {
			return "Deployment/" + name
		}
	case "Job":
		if name := pod.Labels["jobset.sigs.k8s.io/jobset-name"]; name != "" {
			return "JobSet/" + name
		}
		if job := lookup[*batchv1.Job](s, "Job", pod.Namespace, ref.Name); job != nil && metav1.GetControllerOfNoCopy(job) != nil {
			ref = metav1.GetControllerOfNoCopy(job)
		}
	}
	return ref.Kind + "/" + ref.Name
}
