package wait

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/stability"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func TestWhyAndWaitAgreeOnAReadyPodThatHasRestarted(t *testing.T) {
	for name, c := range map[string]struct {
		restarts    int32
		lasted, age float64
		cause, fact string
	}{
		"just back from a first crash":   {1, 1, 2, "starting", "up for only 2s"},
		"one crash is soon forgiven":     {1, 60, 15, "healthy", "1 restart"},
		"two crashes are not":            {2, 60, 30, "starting", "evidence: last run: OOMKilled, exit code 137 after 60s"},
		"a fast loop":                    {7, 1, 0, "oom-killed", "evidence: 7 restarts; ready again, but up for only 0s"},
		"a slow loop":                    {40, 240, 200, "oom-killed", "evidence: 40 restarts"},
		"it has outlived its last run":   {40, 240, 251, "healthy", "has recovered"},
		"a long run was no part of loop": {40, 86400, 1, "healthy", "has recovered"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t).CameBack(c.restarts, c.lasted, c.age)
			scene.ExpectFindings(t, s.Diagnose().Findings, c.cause, c.fact)
			w := newWaiter(Options{})
			w.observe(s.Pod, false)
			if j := w.judge(scene.At(s.Now)); j.Met != (c.cause == "healthy") || j.hopeless {
				t.Errorf("wait: met %t, hopeless %t: %s", j.Met, j.hopeless, j.Reason)
			}
		})
	}
}

func TestWaitDecides(t *testing.T) {
	const met, hopeless, waits = "met", "hopeless", "waits"
	const complete = "conditions: [{type: Complete, status: 'True'}]"
	const rolledOut = "replicas: 1, updatedReplicas: 1, readyReplicas: 1"
	const notUpdated = "replicas: 1, readyReplicas: 1, currentRevision: old, updateRevision: new"
	set := targets("sts/w")
	type change = client.Change[corev1.Pod]
	pod := func(name string) *scene.Scene { return scene.New(t).Named(name) }
	owned := func(kind schema.GroupKind, name string) *scene.Scene { return scene.New(t).OwnedBy(kind, name) }
	is := func(s *scene.Scene) change { return change{New: s.Pod} }
	gone := func(s *scene.Scene) change { return change{New: s.Pod, Deleted: true} }
	noImage := func(s *scene.Scene) *scene.Scene { return s.Waiting("main", "ErrImagePull", "x: not found") }
	preempted := func(s *scene.Scene) *scene.Scene {
		return s.Condition(corev1.DisruptionTarget, "True", 119, "PreemptionByScheduler", "")
	}
	newer := func(s *scene.Scene) *scene.Scene {
		s.Pod.UID, s.Pod.CreationTimestamp = s.Pod.UID+"-2", scene.StampAt(60)
		return s
	}
	updated := noImage(owned(evidence.StatefulSetKind, "w-1"))
	updated.Pod.Labels = map[string]string{"controller-revision-hash": "new"}
	nextRevision := newer(owned(evidence.DeploymentKind, "b").Creating())
	nextRevision.Pod.Labels["pod-template-hash"], nextRevision.Pod.OwnerReferences[0].Name = "def", "w-def"
	a, deploy, job := targets("pod/a"), targets("deploy/w"), targets("job/w")

	for name, c := range map[string]struct {
		opts         Options
		object       string
		objectGoes   bool
		first, later []change
		want         string
	}{
		"nothing matches":               {want: waits},
		"all ready":                     {first: []change{is(pod("a").Ready(2)), is(pod("b").Ready(2))}, want: met},
		"one not ready":                 {first: []change{is(pod("a").Ready(2)), is(pod("b").Creating())}, want: waits},
		"ready but terminating":         {first: []change{is(pod("a").Ready(2).Deleted(100, 300))}, want: waits},
		"too few":                       {opts: Options{Min: 2}, first: []change{is(pod("a").Ready(2))}, want: waits},
		"enough":                        {opts: Options{Min: 1}, first: []change{is(pod("a").Ready(2)), is(noImage(pod("b")))}, want: met},
		"enough are still possible":     {opts: Options{Min: 1}, first: []change{is(pod("a").Creating()), is(noImage(pod("b")))}, want: waits},
		"no image":                      {first: []change{is(noImage(pod("a")))}, want: hopeless},
		"no image, but keep on":         {opts: Options{KeepWaiting: true}, first: []change{is(noImage(pod("a")))}, want: waits},
		"no image in an old revision":   {first: []change{is(noImage(owned(evidence.DeploymentKind, "a"))), is(nextRevision)}, want: waits},
		"an early crash":                {first: []change{is(pod("a").Looping("Error", 1))}, want: waits},
		"ready between two crashes":     {first: []change{is(pod("a").Ready(119).Restarted("main", 2, scene.Run("Error", 1, 98, 99)))}, want: waits},
		"recovered from a crash":        {first: []change{is(pod("a").Ready(100).Restarted("main", 2, scene.Run("Error", 1, 78, 79)))}, want: met},
		"ready, says a stale condition": {first: []change{is(pod("a").Ready(2).Looping("Error", 1))}, want: waits},
		"about to be preempted":         {first: []change{is(preempted(owned(evidence.DeploymentKind, "a").Ready(2))), is(preempted(owned(evidence.DeploymentKind, "b").Creating()))}, want: waits},
		"a restart":                     {opts: Options{NoRestarts: true}, first: []change{is(pod("a").Ready(9).Restarted("main", 1, nil))}, want: hopeless},
		"a restart, but keep on":        {opts: Options{NoRestarts: true, KeepWaiting: true}, first: []change{is(pod("a").Ready(9).Restarted("main", 1, nil))}, want: hopeless},
		"an evicted leftover":           {first: []change{is(owned(evidence.DeploymentKind, "a").Ready(2)), is(owned(evidence.DeploymentKind, "b").Failed("Evicted", ""))}, want: met},
		"a replacement is due":          {first: []change{is(pod("a").Ready(2)), is(owned(evidence.DeploymentKind, "b").Creating())}, later: []change{gone(owned(evidence.DeploymentKind, "b"))}, want: waits},
		"a bare pod failed":             {first: []change{is(pod("a").Ready(2)), is(pod("b").Failed("", ""))}, want: hopeless},
		"named and absent":              {opts: Options{Targets: targets("pod/a", "pod/b")}, first: []change{is(pod("a").Ready(2))}, want: waits},
		"named and replaced":            {opts: Options{Targets: a}, first: []change{is(pod("a").Creating())}, later: []change{gone(pod("a")), is(newer(pod("a").Ready(70)))}, want: met},
		"named and finished":            {opts: Options{Targets: a}, first: []change{is(pod("a").Succeeded())}, want: hopeless},

		"succeeded and cleaned up":      {opts: Options{For: Succeeded, Targets: a}, later: []change{is(pod("a").Succeeded()), gone(pod("a").Succeeded().Deleted(9, 0))}, want: met},
		"exit 0 because deleted":        {opts: Options{For: Succeeded, Targets: a}, later: []change{is(pod("a").Ready(2)), gone(pod("a").Succeeded().Deleted(9, 0))}, want: waits},
		"one deleted before its end":    {opts: Options{For: Succeeded}, later: []change{is(pod("a").Succeeded()), is(pod("b").Ready(2)), gone(pod("b").Ready(2))}, want: waits},
		"the Job has more to run":       {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "completions: 2", ""), first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, want: waits},
		"the Job will retry":            {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "", ""), first: []change{is(owned(evidence.JobKind, "a").Failed("", ""))}, want: waits},
		"the Job will not":              {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), first: []change{is(owned(evidence.JobKind, "a").Succeeded()), is(owned(evidence.JobKind, "b").Failed("", ""))}, want: hopeless},
		"the Job failed by deletion":    {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, want: hopeless},
		"the Job is yet to be seen":     {opts: Options{For: Succeeded}, first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, want: waits},
		"an earlier Job's pod failed":   {opts: Options{For: Succeeded}, first: []change{is(owned(evidence.JobKind, "a").Failed("", ""))}, want: waits},
		"an earlier Job's pod has left": {opts: Options{For: Succeeded}, first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, later: []change{gone(owned(evidence.JobKind, "a").Succeeded()), is(pod("b").Succeeded())}, want: met},
		"the Job is deleted halfway":    {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "completions: 2", ""), objectGoes: true, first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, later: []change{gone(owned(evidence.JobKind, "a").Succeeded())}, want: waits},
		"the Job is cleaned up":         {opts: Options{For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "", complete), objectGoes: true, first: []change{is(owned(evidence.JobKind, "a").Succeeded())}, later: []change{gone(owned(evidence.JobKind, "a").Succeeded())}, want: met},
		"the named Job is cleaned up":   {opts: Options{For: Succeeded, Targets: job}, object: scene.WorkloadYAML(evidence.JobKind, "", complete), objectGoes: true, want: met},

		"a Job is waited for to its end":          {opts: Options{Targets: job}, object: scene.WorkloadYAML(evidence.JobKind, "", "ready: 1"), first: []change{is(owned(evidence.JobKind, "a").Ready(2))}, want: waits},
		"a Job that is complete is ready":         {opts: Options{Targets: job}, object: scene.WorkloadYAML(evidence.JobKind, "", complete), want: met},
		"a minimum asks for a Job's pods":         {opts: Options{Targets: job, Min: 1}, object: scene.WorkloadYAML(evidence.JobKind, "", "ready: 1"), first: []change{is(owned(evidence.JobKind, "a").Ready(2))}, want: met},
		"another group's Job":                     {opts: Options{For: Succeeded}, first: []change{is(owned(schema.GroupKind{Group: "batch.volcano.sh", Kind: "Job"}, "a").Succeeded())}, want: met},
		"minReadySeconds":                         {opts: Options{Targets: deploy}, object: scene.WorkloadYAML(evidence.DeploymentKind, "minReadySeconds: 300", rolledOut), first: []change{is(owned(evidence.DeploymentKind, "a").Ready(2))}, want: waits},
		"OnDelete":                                {opts: Options{Targets: set}, object: scene.WorkloadYAML(evidence.StatefulSetKind, "updateStrategy: {type: OnDelete}", notUpdated), first: []change{is(owned(evidence.StatefulSetKind, "w-0").Ready(2))}, want: waits},
		"a partition that updates none":           {opts: Options{Targets: set}, object: scene.WorkloadYAML(evidence.StatefulSetKind, "updateStrategy: {rollingUpdate: {partition: 1}}", notUpdated), first: []change{is(owned(evidence.StatefulSetKind, "w-0").Ready(2))}, want: waits},
		"a minimum of old pods":                   {opts: Options{Targets: set, Min: 1}, object: scene.WorkloadYAML(evidence.StatefulSetKind, "", notUpdated), first: []change{is(owned(evidence.StatefulSetKind, "w-0").Ready(2))}, want: waits},
		"a minimum that only old pods could meet": {opts: Options{Targets: set, Min: 1}, object: scene.WorkloadYAML(evidence.StatefulSetKind, "", notUpdated), first: []change{is(owned(evidence.StatefulSetKind, "w-0").Ready(2)), is(updated)}, want: hopeless},
		"stranded on an old revision":             {opts: Options{Targets: set}, object: scene.WorkloadYAML(evidence.StatefulSetKind, "", notUpdated), first: []change{is(noImage(owned(evidence.StatefulSetKind, "w-0")))}, want: hopeless},
		"a workload lacks its pods":               {object: scene.WorkloadYAML(evidence.DeploymentKind, "", ""), first: []change{is(pod("a").Ready(2))}, want: waits},
		"a workload wants none":                   {object: scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 0", ""), first: []change{is(pod("a").Ready(2))}, want: met},
		"a failed Job has no pods":                {object: scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), first: []change{is(pod("a").Ready(2))}, want: hopeless},
		"the owner wants more":                    {opts: Options{Query: client.Query{LabelSelector: "x=y"}}, object: scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 2", rolledOut), first: []change{is(owned(evidence.DeploymentKind, "a").Ready(2))}, want: waits},
		"just started":                            {opts: Options{Stable: stability.Default}, first: []change{is(pod("a").Ready(117))}, want: waits},
		"has stayed up":                           {opts: Options{Stable: stability.Default}, first: []change{is(pod("a").Ready(114))}, want: met},
		"done before it was stable":               {opts: Options{Targets: a, Stable: stability.Default}, first: []change{is(pod("a").Ready(117))}, later: []change{is(pod("a").Succeeded())}, want: met},
		"one of several is not there":             {opts: Options{Targets: targets("pod/a", "cm/c")}, first: []change{is(pod("a").Ready(2))}, want: waits},
		"all of several are":                      {opts: Options{Targets: targets("pod/a", "cm/c")}, object: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, uid: c}}", first: []change{is(pod("a").Ready(2))}, want: met},
		"one of several is scaled to 0":           {opts: Options{Targets: targets("pod/a", "deploy/w")}, object: scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 0", ""), first: []change{is(pod("a").Ready(2))}, want: met},

		"no such workload":     {opts: Options{Targets: deploy}, want: waits},
		"rolled out":           {opts: Options{Targets: deploy}, object: scene.WorkloadYAML(evidence.DeploymentKind, "", "replicas: 1, updatedReplicas: 1, readyReplicas: 1"), first: []change{is(owned(evidence.DeploymentKind, "a").Ready(2))}, want: met},
		"only old pods ready":  {opts: Options{Targets: deploy}, object: scene.WorkloadYAML(evidence.DeploymentKind, "", "replicas: 1, readyReplicas: 1"), first: []change{is(owned(evidence.DeploymentKind, "a").Ready(2))}, want: waits},
		"scaled to nothing":    {opts: Options{Targets: deploy}, object: scene.WorkloadYAML(evidence.DeploymentKind, "replicas: 0", ""), want: waits},
		"failed Job, no pods":  {opts: Options{Targets: job, For: Succeeded}, object: scene.WorkloadYAML(evidence.JobKind, "", scene.JobFailed), want: hopeless},
		"nothing to delete":    {opts: Options{For: Deleted}, want: met},
		"pods are yet to come": {opts: Options{For: Deleted, Targets: deploy}, object: scene.WorkloadYAML(evidence.DeploymentKind, "", ""), want: waits},
		"still terminating":    {opts: Options{For: Deleted, Targets: a}, first: []change{is(pod("a").Deleted(9, 30))}, want: waits},
		"deleted, name reused": {opts: Options{For: Deleted, Targets: a}, first: []change{is(pod("a"))}, later: []change{gone(pod("a")), is(newer(pod("a")))}, want: met},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWaiter(c.opts)
			w.snapshot = &scene.New(t).AddYAML(c.object).Snapshot
			if c.objectGoes {
				w.observe(w.snapshot.Object(job[0].Key()), true)
			}
			now := scene.At(120)
			var j *Result
			for _, changes := range [][]change{c.first, c.later} {
				for _, change := range changes {
					w.observe(change.New, change.Deleted)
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

func targets(args ...string) (out []apitype.Target) {
	for _, arg := range args {
		word, name, _ := strings.Cut(arg, "/")
		t, _ := apitype.CommonWord(word)
		out = append(out, apitype.Target{Type: t, Namespace: "shop", Name: name})
	}
	return out
}
