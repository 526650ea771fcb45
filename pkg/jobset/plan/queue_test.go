package plan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

const inQueue = `labels: {kueue.x-k8s.io/queue-name: team},`

// queued is a JobSet of 2 pods of 1 CPU, on a quota of 8 CPUs of which others use some.
type queued struct {
	admitted, elastic, gated, inactive, withdrawn bool
	pods, othersUse                               int
}

func (q queued) build(t *testing.T) (*model.Snapshot, queueing.State) {
	t.Helper()
	pods := max(q.pods, 2)
	rjob := strings.Replace(jobsettest.ReplicatedJob("w", 1, pods, ""), "name: main", "name: main, resources: {requests: {cpu: 1}}", 1)
	s := jobsettest.Shape{Meta: inQueue, Spec: fmt.Sprintf("suspend: %t,", !q.admitted), ReplicatedJobs: rjob}.Running(t)
	if q.gated {
		s.JobSet.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.ElasticJob}}
	}
	w, used := &kueue.Workload{Spec: kueue.WorkloadSpec{Active: new(!q.inactive && !q.withdrawn), PodSets: s.JobSet.PodSets()}}, q.othersUse
	w.Annotations = map[string]string{"kueue.x-k8s.io/elastic-job": strconv.FormatBool(q.elastic)}
	if q.withdrawn {
		w.Annotations[kueue.AnnotationResizing] = "2026-01-01T12:00:00Z"
	}
	if q.admitted {
		used += pods
		decode(t, &w.Status, `{conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}],
			admission: {clusterQueue: c, podSetAssignments: [{name: w, count: %d, flavors: {cpu: f}, resourceUsage: {cpu: %[1]d}}]}}`, pods)
	}
	queues := &kueue.Queues{Cluster: &kueue.ClusterQueue{}}
	decode(t, queues.Cluster, `{metadata: {name: c},
		spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 8}]}]}]},
		status: {flavorsReservation: [{name: f, resources: [{name: cpu, total: %d}]}]}}`, used)
	return s, queueing.State{Managed: true, Workloads: []*kueue.Workload{w}, Queues: queues}
}

func decode(t *testing.T, into any, format string, args ...any) {
	t.Helper()
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), into); err != nil {
		t.Fatal(err)
	}
}

func TestScaleUnderKueue(t *testing.T) {
	for name, test := range map[string]struct {
		state   queued
		request Request
		want    QueueEffect
		refusal string
	}{
		"queued":                  {queued{othersUse: 8}, toPods(4), QueueEffect{KeepsAge: true, Fits: kueue.Later}, ""},
		"queued, and too large":   {queued{}, toPods(9), QueueEffect{}, "could never admit"},
		"too large, but less so":  {queued{pods: 12}, toPods(10), QueueEffect{KeepsAge: true, Fits: kueue.Never}, ""},
		"queued, and replaced":    {queued{}, toReplicas(2), QueueEffect{Fits: kueue.Now}, ""},
		"suspended":               {queued{inactive: true}, toPods(4), QueueEffect{KeepsAge: true, Fits: kueue.Now}, ""},
		"suspended, and replaced": {queued{inactive: true}, toReplicas(2), QueueEffect{}, "would start its replacement"},
		"being stopped":           {queued{admitted: true, inactive: true}, toPods(4), QueueEffect{}, "still stopping"},
		"admitted":                {queued{admitted: true}, toPods(8), QueueEffect{Requeues: true, StopsPods: true, KeepsAge: true, Fits: kueue.Now}, ""},
		"left halfway":            {queued{withdrawn: true}, toPods(2), QueueEffect{Requeues: true, KeepsAge: true, Fits: kueue.Now}, ""},
		"elastic, and shrunk":     {queued{admitted: true, elastic: true}, toPods(1), QueueEffect{KeepsAge: true, Fits: kueue.Now}, ""},
		"elastic, into room": {
			queued{admitted: true, elastic: true}, toPods(8),
			QueueEffect{Requeues: true, StopsPods: true, KeepsAge: true, Fits: kueue.Now}, "",
		},
		"gated, past the room": {
			queued{admitted: true, elastic: true, gated: true, othersUse: 1}, toPods(8), QueueEffect{KeepsAge: true, Fits: kueue.Later}, "",
		},
		"gated, with Kueue's feature off": {
			queued{admitted: true, gated: true}, toPods(8), QueueEffect{Requeues: true, StopsPods: true, KeepsAge: true, Fits: kueue.Now}, "",
		},
	} {
		s, q := test.state.build(t)
		p, err := Scale(s, test.request, Cluster{Queue: q})
		if test.refusal != "" || err != nil {
			if err == nil || test.refusal == "" || !strings.Contains(err.Error(), test.refusal) {
				t.Errorf("%s: got %v, want the refusal %q", name, err, test.refusal)
			}
			continue
		}
		if (p.Queue.StopsBecause != "") != test.want.StopsPods {
			t.Errorf("%s: the pods stop because %q", name, p.Queue.StopsBecause)
		}
		p.Queue.Name, p.Queue.Reason, p.Queue.StopsBecause = "", "", ""
		if *p.Queue != test.want || p.NeedsConsent() != (test.want.StopsPods || p.Replaces()) {
			t.Errorf("%s: got %+v, want %+v", name, *p.Queue, test.want)
		}
	}
}

func TestForceNeverGrowsAnElasticJobSetPastItsQuotaInPlace(t *testing.T) {
	s, q := queued{admitted: true, elastic: true}.build(t)
	for _, queues := range []*kueue.Queues{q.Queues, nil} {
		q.Queues = queues
		if p, err := Scale(s, Request{Pods: new(int32(12)), Force: true}, Cluster{Queue: q}); err != nil || !p.Requeues() {
			t.Errorf("got %+v, %v", p, err)
		}
	}
}

func TestAJobSetThatWasGrownByHandRunsOnOnlyAtASizeThatWasAdmitted(t *testing.T) {
	s, _ := queued{admitted: true, elastic: true, pods: 6}.build(t)
	_, q := queued{admitted: true, elastic: true, pods: 3, othersUse: 5}.build(t)
	_, larger := queued{elastic: true, pods: 6}.build(t)
	q.Workloads = append(q.Workloads, larger.Workloads...)
	for pods, stops := range map[int32]bool{2: false, 3: false, 4: true, 7: true} {
		if p, err := Scale(s, toPods(pods), Cluster{Queue: q}); err != nil || p.Queue.StopsPods != stops {
			t.Errorf("to %d pods: got %+v, %v", pods, p.Queue, err)
		}
	}
}

func TestSuspendUnderKueueFollowsTheWorkload(t *testing.T) {
	for _, test := range []struct {
		state            queued
		suspend, changes bool
	}{
		{queued{}, true, true}, {queued{}, false, false},
		{queued{admitted: true}, true, true}, {queued{admitted: true}, false, false},
		{queued{inactive: true}, true, false}, {queued{inactive: true}, false, true},
		{queued{withdrawn: true}, true, true}, {queued{withdrawn: true}, false, true},
	} {
		s, q := test.state.build(t)
		if p, err := Suspend(s, q, Suspension{Suspend: test.suspend}); err != nil || (p.Method == model.MethodInPlace) != test.changes {
			t.Errorf("%+v: got %+v, %v", test, p, err)
		}
	}
}

func TestARefusalGivesTheCommandForTheOwner(t *testing.T) {
	const owned = `ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: llm, controller: true}],`
	s := jobsettest.Shape{Meta: owned, Spec: "suspend: true,"}.Running(t)
	finished := jobsettest.Shape{Meta: owned, Status: jobsettest.FailedStatus}.Running(t)
	inLine := queueing.State{Owner: &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Name: "trainjob-llm-1"}}}
	refusal := func(_ *Plan, err error) error { return err }
	for _, test := range []struct {
		err       error
		command   string
		forceable bool
	}{
		{refusal(Suspend(s, queueing.State{}, Suspension{})), `patch trainjob.trainer.kubeflow.org llm --type=merge -p '{"spec":{"suspend":false}}' -n ns`, true},
		{refusal(Suspend(s, inLine, Suspension{})), `patch workloads.kueue.x-k8s.io trainjob-llm-1 --type=merge -p '{"spec":{"active":true}}'`, false},
		{refusal(Suspend(s, inLine, Suspension{Suspend: true})), `{"spec":{"active":false}}`, true},
		{refusal(Scale(s, toPods(5), Cluster{})), `{"spec":{"trainer":{"numNodes":10}}}`, true},
		{refusal(Scale(s, toPods(5), Cluster{Queue: inLine})), `"numNodes":10`, false},
		{refusal(Scale(s, toReplicas(3), Cluster{})), `"numNodes":12`, false},
		{refusal(Restart(finished, queueing.State{}, false)), `delete trainjob.trainer.kubeflow.org llm -n ns`, false},
		{refusal(Delete(s, nil, false)), `delete trainjob.trainer.kubeflow.org llm -n ns`, true},
	} {
		got, ok := errors.AsType[*model.RefusedError](test.err)
		if !ok || !strings.Contains(got.Error(), test.command) || got.Forceable != test.forceable {
			t.Errorf("got %v, want %s and Forceable %t", test.err, test.command, test.forceable)
		}
	}
}

func TestAnIndexThatAJobKeptFromAnEarlierSizeIsNotGivenAgain(t *testing.T) {
	s := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("a", 1, 1, "") + "," + jobsettest.ReplicatedJob("b", 1, 1, "")}.Running(t)
	// a had 3 Jobs when b started.
	s.Jobs[0].Labels[labelGlobalIndex], s.Jobs[1].Labels[labelGlobalIndex] = "0", "3"
	for replicas, clashes := range map[int32]bool{2: false, 3: true} {
		if _, err := Scale(s, Request{ReplicatedJob: "b", Replicas: &replicas}, Cluster{}); (err != nil) != clashes {
			t.Errorf("b at %d Jobs: got %v", replicas, err)
		}
	}
}
