package scheduling

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// CauseWaitingForPodGroup is found in a pod with spec.schedulingGroup.
var CauseWaitingForPodGroup = diagnosis.Declare(diagnosis.Declaration{
	ID: "waiting-for-pod-group", Area: diagnosis.Scheduling, Verdict: diagnosis.Waiting,
	Meaning: "The scheduler holds the pod until its PodGroup exists and has enough members",
	Fix:     "Create the PodGroup, or see why its other pods have not been created",
})

var (
	podGroupKind     = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PodGroup"}
	volcanoGroupKind = schema.GroupKind{Group: "scheduling.volcano.sh", Kind: "PodGroup"}
)

func groupOf(pod *corev1.Pod) string {
	return ptr.Deref(ptr.Deref(pod.Spec.SchedulingGroup, corev1.PodSchedulingGroup{}).PodGroupName, "")
}

// awaitingGroup explains a member of a gang that is held before the scheduler's queue, where it
// usually gets neither a condition nor an event.
func awaitingGroup(p *evidence.Subject, message schedmsg.Message) (diagnosis.Finding, bool) {
	name, said := groupOf(p.Pod), message.String()
	if name == "" || said != "" && !errtext.Mentions(said, "waiting for minCount", "to appear in scheduling queue") {
		return diagnosis.Finding{}, false
	}
	key := evidence.Key{Kind: podGroupKind, Namespace: p.Namespace, Name: name}
	f := diagnosis.Found(CauseWaitingForPodGroup, "has waited %s for its PodGroup %s", age(p), name)
	if p.Absent(key) {
		f = f.Adding(", ", "which does not exist")
	} else if needed := minCount(p.Object(key)); needed > 0 {
		f = f.Adding(", ", "which is scheduled only once it has "+text.Count(needed, "pod"))
	}
	return f.Because(diagnosis.SourceSpec, "schedulingGroup: "+name).
		Try(p.Kubectl("describe", "podgroups.scheduling.k8s.io", name)), true
}

// minCount reads a PodGroup of any API version. It is 0 if there is none, or it is no gang.
func minCount(group evidence.Object) int64 {
	if group == nil {
		return 0
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(group)
	count, _, _ := unstructured.NestedInt64(fields, "spec", "schedulingPolicy", "gang", "minCount")
	return count
}

// withVolcanoGroup adds why Volcano holds a whole gang back, which it tells only the PodGroup.
func withVolcanoGroup(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	name := p.Annotations["scheduling.k8s.io/group-name"]
	if name == "" || f.Cause != CauseUnschedulableOther {
		return f
	}
	f = f.Try(p.Kubectl("describe", "podgroups.scheduling.volcano.sh", name))
	group := p.Object(evidence.Key{Kind: volcanoGroupKind, Namespace: p.Namespace, Name: name})
	if group == nil {
		return f
	}
	e, _ := p.EventsAbout(group).WithReason("Unschedulable").Where(func(e evidence.Event) bool {
		return !strings.Contains(e.Message, "tasks in gang") || strings.Contains(e.Message, "Origin reason")
	}).Newest()
	return f.Adding("; its PodGroup reports: ", errtext.After(e.Message, "Origin reason is ")).Citing(e.Evidence())
}
