package lifecycle

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func TestWaitDecides(t *testing.T) {
	const met, hopeless, waits = "met", "hopeless", "waits"
	const complete = "conditions: [{type: Complete, status: 'True'}]"
	type change = client.Change[corev1.Pod]
	pod := func(name string) *scene { return newScene(t).named(name) }
	owned := func(kind WorkloadKind, name string) *scene { return newScene(t).ownedBy(kind, name) }
	is := func(s *scene) change { return change{New: s.pod} }
	gone := func(s *scene) change { return change{New: s.pod, Deleted: true} }
	noImage := func(s *scene) *scene { return s.waiting("main", "ErrImagePull", "x: not found") }
	preempted := func(s *scene) *scene {
		return s.condition(corev1.DisruptionTarget, "True", 119, "PreemptionByScheduler", "")
	}
	newer := func(s *scene) *scene {
		s.pod.UID, s.pod.CreationTimestamp = s.pod.UID+"-2", stampAt(60)
		return s
	}
	nextRevision := newer(owned(Deployment, "b").creating())
	nextRevision.pod.Labels["pod-template-hash"], nextRevision.pod.OwnerReferences[0].Name = "def", "w-def"
	a, deploy, job := []string{"a"}, &Workload{Deployment, "shop", "w"}, &Workload{Job, "shop", "w"}

	for name, c := range map[string]struct {
		opts         WaitOptions
		object       string
		objectGoes   bool
		first, later []change
		want         string
	}{
		"nothing matches":               {want: waits},
		"all ready":                     {first: []change{is(pod("a").ready(2)), is(pod("b").ready(2))}, want: met},
		"one not ready":                 {first: []change{is(pod("a").ready(2)), is(pod("b").creating())}, want: waits},
		"ready but terminating":         {first: []change{is(pod("a").ready(2).deleted(100, 300))}, want: waits},
		"too few":                       {opts: WaitOptions{Min: 2}, first: []change{is(pod("a").ready(2))}, want: waits},
		"enough":                        {opts: WaitOptions{Min: 1}, first: []change{is(pod("a").ready(2)), is(noImage(pod("b")))}, want: met},
		"enough are still possible":     {opts: WaitOptions{Min: 1}, first: []change{is(pod("a").creating()), is(noImage(pod("b")))}, want: waits},
		"no image":                      {first: []change{is(noImage(pod("a")))}, want: hopeless},
		"no image, but keep on":         {opts: WaitOptions{KeepWaiting: true}, first: []change{is(noImage(pod("a")))}, want: waits},
		"no image in an old revision":   {first: []change{is(noImage(owned(Deployment, "a"))), is(nextRevision)}, want: waits},
		"an early crash":                {first: []change{is(pod("a").looping("Error", 1))}, want: waits},
		"ready between two crashes":     {first: []change{is(pod("a").ready(119).restarted("main", 2, run("Error", 1, 98, 99)))}, want: waits},
		"recovered from a crash":        {first: []change{is(pod("a").ready(100).restarted("main", 2, run("Error", 1, 78, 79)))}, want: met},
		"ready, says a stale condition": {first: []change{is(pod("a").ready(2).looping("Error", 1))}, want: waits},
		"about to be preempted":         {first: []change{is(preempted(owned(Deployment, "a").ready(2))), is(preempted(owned(Deployment, "b").creating()))}, want: waits},
		"a restart":                     {opts: WaitOptions{NoRestarts: true}, first: []change{is(pod("a").ready(9).restarted("main", 1, nil))}, want: hopeless},
		"a restart, but keep on":        {opts: WaitOptions{NoRestarts: true, KeepWaiting: true}, first: []change{is(pod("a").ready(9).restarted("main", 1, nil))}, want: hopeless},
		"an evicted leftover":           {first: []change{is(owned(Deployment, "a").ready(2)), is(owned(Deployment, "b").failed("Evicted", ""))}, want: met},
		"a replacement is due":          {first: []change{is(pod("a").ready(2)), is(owned(Deployment, "b").creating())}, later: []change{gone(owned(Deployment, "b"))}, want: waits},
		"a bare pod failed":             {first: []change{is(pod("a").ready(2)), is(pod("b").failed("", ""))}, want: hopeless},
		"named and absent":              {opts: WaitOptions{Names: []string{"a", "b"}}, first: []change{is(pod("a").ready(2))}, want: waits},
		"named and replaced":            {opts: WaitOptions{Names: a}, first: []change{is(pod("a").creating())}, later: []change{gone(pod("a")), is(newer(pod("a").ready(70)))}, want: met},
		"named and finished":            {opts: WaitOptions{Names: a}, first: []change{is(pod("a").succeeded())}, want: hopeless},

		"succeeded and cleaned up":      {opts: WaitOptions{For: GoalSucceeded, Names: a}, later: []change{is(pod("a").succeeded()), gone(pod("a").succeeded().deleted(9, 0))}, want: met},
		"exit 0 because deleted":        {opts: WaitOptions{For: GoalSucceeded, Names: a}, later: []change{is(pod("a").ready(2)), gone(pod("a").succeeded().deleted(9, 0))}, want: waits},
		"one deleted before its end":    {opts: WaitOptions{For: GoalSucceeded}, later: []change{is(pod("a").succeeded()), is(pod("b").ready(2)), gone(pod("b").ready(2))}, want: waits},
		"the Job has more to run":       {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "completions: 2", ""), first: []change{is(owned(Job, "a").succeeded())}, want: waits},
		"the Job will retry":            {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "", ""), first: []change{is(owned(Job, "a").failed("", ""))}, want: waits},
		"the Job will not":              {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "", jobFailed), first: []change{is(owned(Job, "a").succeeded()), is(owned(Job, "b").failed("", ""))}, want: hopeless},
		"the Job failed by deletion":    {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "", jobFailed), first: []change{is(owned(Job, "a").succeeded())}, want: hopeless},
		"the Job is yet to be seen":     {opts: WaitOptions{For: GoalSucceeded}, first: []change{is(owned(Job, "a").succeeded())}, want: waits},
		"an earlier Job's pod failed":   {opts: WaitOptions{For: GoalSucceeded}, first: []change{is(owned(Job, "a").failed("", ""))}, want: waits},
		"an earlier Job's pod has left": {opts: WaitOptions{For: GoalSucceeded}, first: []change{is(owned(Job, "a").succeeded())}, later: []change{gone(owned(Job, "a").succeeded()), is(pod("b").succeeded())}, want: met},
		"the Job is deleted halfway":    {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "completions: 2", ""), objectGoes: true, first: []change{is(owned(Job, "a").succeeded())}, later: []change{gone(owned(Job, "a").succeeded())}, want: waits},
		"the Job is cleaned up":         {opts: WaitOptions{For: GoalSucceeded}, object: workloadYAML(Job, "", complete), objectGoes: true, first: []change{is(owned(Job, "a").succeeded())}, later: []change{gone(owned(Job, "a").succeeded())}, want: met},
		"the named Job is cleaned up":   {opts: WaitOptions{For: GoalSucceeded, Workload: job}, object: workloadYAML(Job, "", complete), objectGoes: true, want: met},

		"no such workload":     {opts: WaitOptions{Workload: deploy}, want: waits},
		"rolled out":           {opts: WaitOptions{Workload: deploy}, object: workloadYAML(Deployment, "", "replicas: 1, updatedReplicas: 1, readyReplicas: 1"), first: []change{is(owned(Deployment, "a").ready(2))}, want: met},
		"only old pods ready":  {opts: WaitOptions{Workload: deploy}, object: workloadYAML(Deployment, "", "replicas: 1, readyReplicas: 1"), first: []change{is(owned(Deployment, "a").ready(2))}, want: waits},
		"scaled to nothing":    {opts: WaitOptions{Workload: deploy}, object: workloadYAML(Deployment, "replicas: 0", ""), want: waits},
		"failed Job, no pods":  {opts: WaitOptions{Workload: job, For: GoalSucceeded}, object: workloadYAML(Job, "", jobFailed), want: hopeless},
		"nothing to delete":    {opts: WaitOptions{For: GoalDeleted}, want: met},
		"pods are yet to come": {opts: WaitOptions{For: GoalDeleted, Workload: deploy}, object: workloadYAML(Deployment, "", ""), want: waits},
		"still terminating":    {opts: WaitOptions{For: GoalDeleted, Names: a}, first: []change{is(pod("a").deleted(9, 30))}, want: waits},
		"deleted, name reused": {opts: WaitOptions{For: GoalDeleted, Names: a}, first: []change{is(pod("a"))}, later: []change{gone(pod("a")), is(newer(pod("a")))}, want: met},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWaitState(c.opts)
			w.snapshot = &newScene(t).addYAML(c.object).evidence
			if c.objectGoes {
				w.onOwner(job.in(w.snapshot), true)
			}
			now := at(120)
			var j judgement
			for _, changes := range [][]change{c.first, c.later} {
				for _, change := range changes {
					w.onPod(change)
				}
				j = w.judge(now)
			}
			got := map[[2]bool]string{{true, false}: met, {false, true}: hopeless, {false, false}: waits}[[2]bool{j.Met, j.hopeless}]
			if got != c.want {
				t.Errorf("got %q (%s), want %s", got, j.Reason, c.want)
			}
		})
	}
}
