package lifecycle_test

import (
	"os/exec"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func TestPermanence(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*scene.Scene)
		want  bool
	}{
		"second restart":        {func(s *scene.Scene) { s.Looping("Error", 1) }, false},
		"third restart":         {func(s *scene.Scene) { s.Looping("Error", 1).Status("main").RestartCount = 3 }, true},
		"a first crash in days": {func(s *scene.Scene) { s.Looping("Error", 1).Restarted("main", 5, scene.Run("Error", 1, -86400, 100)) }, false},
		"failed pod":            {func(s *scene.Scene) { s.Failed("", "") }, true},
		"no such image":         {func(s *scene.Scene) { s.Waiting("main", "ErrImagePull", "x: not found") }, true},
		"registry down":         {func(s *scene.Scene) { s.Waiting("main", "ErrImagePull", "503 Service Unavailable") }, false},
		"no Secret yet": {func(s *scene.Scene) {
			s.Creating().Event(9, "FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`)
		}, false},
		"no room yet": {func(s *scene.Scene) { s.Unscheduled("0/1 nodes are available: 1 Insufficient cpu.") }, false},
	} {
		s := scene.New(t)
		c.build(s)
		d := s.Diagnose()
		if _, got := d.Permanent(); got != c.want || d.Verdict != diagnosis.Failing {
			t.Errorf("%s: permanent is %t and the verdict %s", name, got, d.Verdict)
		}
	}
}

func TestAServerThatExitedZeroHasNotCompleted(t *testing.T) {
	s := scene.New(t).Succeeded()
	s.Pod.Spec.RestartPolicy = "Always"
	scene.ExpectFindings(t, s.Diagnose().Findings, "unknown", "restartPolicy Always")
}

func TestSuggestedCommandsKeepNamesAsOneWord(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are quoted for a POSIX shell")
	}
	s := scene.New(t).Looping("Error", 1)
	s.Pod.Name = "a b'; echo $(echo x) `echo y` \"*"
	command := s.Diagnose().Findings[0].Next[0].String()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf %s "$2"; }; `+command).Output()
	if err != nil || string(out) != s.Pod.Name {
		t.Errorf("%s passes %q: %v", command, out, err)
	}
}

func TestPeersFollowTheSnapshot(t *testing.T) {
	withPort := func(s *scene.Scene) *scene.Scene {
		s.Main().Ports = []corev1.ContainerPort{{HostPort: 80}}
		return s
	}
	s := withPort(scene.New(t)).Unscheduled("0/1 nodes are available: 1 node(s) didn't have free ports for the requested pod ports.")
	for _, holder := range []string{"b", "a"} {
		s.Add(withPort(scene.New(t)).Named(holder).Ready(2).Pod)
		scene.ExpectFindings(t, s.Diagnose().Findings, "unschedulable-host-port", "held by shop/"+holder)
	}
}

func TestPodsThatWaitForDifferentThingsAreNotMixedUp(t *testing.T) {
	s := scene.New(t).Unscheduled("0/1 nodes are available: 1 Insufficient cpu.")
	for _, c := range []struct{ cpu, largest string }{{"8", "4"}, {"9", "4"}, {"9", "6"}} {
		if c.largest != "4" {
			s.AddNode("n2", c.largest)
		}
		s.Main().Resources.Requests = scene.Cpus(c.cpu)
		scene.ExpectFindings(t, s.Diagnose().Findings, "unschedulable-resources", c.cpu+" cpu (the largest has "+c.largest)
	}
}

// A cluster that scales down at the end of a run must not take the blame for pods that had left.
func TestGonePodIsJudgedWithItsNodeAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		nodeFails float64
		want      string
	}{"after the pod left": {90, "healthy"}, "before": {30, "node-not-ready"}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t).Ready(2)
			s.Node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: scene.StampAt(c.nodeFails)}
			s.Snapshot.StartHistory(client.RefOf(s.Pod)).Observe(nil, s.Pod, evidence.ActionDeleted, scene.At(60))
			s.Snapshot.SetAbsent(evidence.NodeKey("n1"), true)
			scene.ExpectFindings(t, s.Diagnose().Findings, c.want, "ready")
		})
	}
}
