package nomad

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/nomadagent"
)

const untilStopped = "echo up; sleep 600 & wait"

func TestAwkwardTextArrivesUnchanged(t *testing.T) {
	t.Parallel()
	at.CheckAwkwardText(t, openNew(t, nil))
}

func TestMissingProgramIsAStartError(t *testing.T) {
	t.Parallel()
	p := openNew(t, nil)
	s := at.Await(t, p, at.Start(t, p, at.Command("/no/such/program")), at.Exited)
	if s.ExitCode != 128 || s.Reason != provider.ReasonStartError {
		t.Errorf("ended with %+v", s)
	}
	at.Mentions(t, s.Message, "Driver Failure", "/no/such/program")
}

func TestSchedulerRefusalsKeepTheirWords(t *testing.T) {
	t.Parallel()
	tooBig, elsewhere, withGPU := at.Shell("true"), at.Shell("true"), at.Shell("true")
	tooBig.Spec.Resources.Limits = at.Resources("memory", "100Ti")
	elsewhere.Pod.Annotations = map[string]string{datacentersAnnotation: "mars"}
	withGPU.Spec.Resources.Limits = at.Resources("nvidia.com/gpu", "1")
	for _, c := range []struct {
		driver    string
		container provider.Container
		want      string
	}{
		{driverRawExec, tooBig, `dimension "memory" exhausted`},
		{driverRawExec, elsewhere, "no nodes were eligible for evaluation in the datacenters mars"},
		{driverRawExec, withGPU, "missing devices"},
		{driverDocker, at.Shell("true"), "missing drivers"},
	} {
		p := openNew(t, provider.Values{"driver": c.driver})
		id := at.Start(t, p, c.container)
		at.Mentions(t, at.Await(t, p, id, at.Refused).Message, c.want)
		at.Mentions(t, p.Logs(t.Context(), id, provider.LogOptions{}, nil), c.want)
		if err := p.Stop(t.Context(), id, time.Minute); err != nil {
			t.Fatal(err)
		}
		if s := at.Await(t, p, id, at.Exited); s.ExitCode != 137 {
			t.Errorf("stopped before it ran, it ended with %+v", s)
		}
	}
}

func TestRefusedRegistrationKeepsItsWords(t *testing.T) {
	t.Parallel()
	var wait *provider.WaitError
	err := openNew(t, provider.Values{"namespace": "absent"}).Start(t.Context(), at.Shell("true"))
	if !errors.As(err, &wait) || wait.Reason != provider.ReasonBackendRefused {
		t.Fatalf("Start = %v", err)
	}
	at.Mentions(t, err, "nonexistent namespace")
}

func TestJobsGoToTheirNamespaceAndDatacenter(t *testing.T) {
	t.Parallel()
	owner := at.NewOwner()
	if _, err := agent(t).API.Namespaces().Register(&api.Namespace{Name: owner}, nil); err != nil {
		t.Fatal(err)
	}
	p := openAs(t, owner, provider.Values{"namespace": owner})
	c := at.Shell(`echo "$NOMAD_NAMESPACE $NOMAD_DC $HOSTNAME"`)
	c.Pod.Annotations = map[string]string{olderDatacentersAnnotation: "mars, dc1"}
	at.AwaitLog(t, p, at.Start(t, p, c), owner+" dc1 trainer\n")
	if others, err := openAs(t, owner, nil).List(t.Context()); len(others) > 0 || err != nil {
		t.Errorf("the default namespace has %v, %v", others, err)
	}
}

func TestTaskStoppedByAnOperatorIsNotASuccess(t *testing.T) {
	t.Parallel()
	p := openNew(t, nil)
	id := at.Start(t, p, at.Shell("trap 'exit 0' TERM; "+untilStopped))
	at.AwaitLog(t, p, id, "up\n")
	if _, _, err := agent(t).API.Jobs().Deregister(p.jobID(id), false, nil); err != nil {
		t.Fatal(err)
	}
	s := at.Await(t, p, id, at.Exited)
	if s.ExitCode != 137 {
		t.Errorf("ended with %+v", s)
	}
	at.Mentions(t, s.Message, "Nomad stopped the task, which exited with 0")
}

func TestMovedAllocationIsARequeue(t *testing.T) {
	t.Parallel()
	p := openNew(t, nil)
	id := at.Start(t, p, at.Shell(untilStopped))
	at.AwaitLog(t, p, id, "up\n")
	alloc, err := p.currentAllocation(t.Context(), p.jobID(id))
	if err == nil {
		_, err = agent(t).API.Allocations().Stop(&api.Allocation{ID: alloc.ID}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	at.Await(t, p, id, func(s provider.Status) bool {
		if at.Exited(s) {
			t.Fatalf("a job that Nomad moves shows as %+v", s)
		}
		return at.Running(s) && s.Requeues == 1
	})
	if err := p.Remove(t.Context(), id); err != nil {
		t.Fatal(err)
	}
}

// Older releases of Nomad place the job again, which shows as a restart.
func TestDrainedTaskFails(t *testing.T) {
	t.Parallel()
	own := ownAgent(t, nomadagent.Start)
	p := openNew(t, provider.Values{"address": own.Address})
	id := at.Start(t, p, at.Shell("trap 'exit 0' TERM; "+untilStopped))
	at.AwaitLog(t, p, id, "up\n")
	alloc, err := p.currentAllocation(t.Context(), p.jobID(id))
	if err == nil {
		_, err = own.API.Nodes().UpdateDrain(alloc.NodeID, &api.DrainSpec{Deadline: -1}, false, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := at.Await(t, p, id, func(s provider.Status) bool { return at.Exited(s) || at.Refused(s) })
	if s.ExitCode != 137 {
		t.Errorf("ended with %+v", s)
	}
}

func TestRemoveLeavesNoJobFilesOrProcesses(t *testing.T) {
	t.Parallel()
	p := openNew(t, nil)
	id := at.Start(t, p, at.Shell(`trap '' TERM; sleep 600 & echo "$! $NOMAD_ALLOC_DIR"; wait`))
	var words []string
	at.Eventually(t, func() error {
		at.Await(t, p, id, at.Running)
		if words = strings.Fields(at.Log(t, p, id, provider.LogOptions{})); len(words) < 2 {
			return errors.New("no output yet")
		}
		return nil
	})
	if err := p.Remove(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	if _, _, err := agent(t).API.Jobs().Info(p.jobID(id), nil); !notFound(err) {
		t.Errorf("reading the job gave %v", err)
	}
	child, _ := strconv.Atoi(words[0])
	at.Eventually(t, func() error {
		if _, err := os.Stat(words[1]); err == nil {
			return fmt.Errorf("%s is still there", words[1])
		}
		if syscall.Kill(child, 0) == nil {
			return errors.New("the task's child still runs")
		}
		return nil
	})
}

func TestLogSpansRotatedFiles(t *testing.T) {
	t.Parallel()
	p := openNew(t, nil)
	const lines = 1_600_000 // About 12 MB; Nomad rotates at 10.
	id := at.Start(t, p, at.Shell(fmt.Sprint("seq ", lines)))
	log := at.Log(t, p, id, provider.LogOptions{Follow: true})
	n := 0
	for line := range strings.Lines(log) {
		if n++; line != strconv.Itoa(n)+"\n" {
			t.Fatalf("line %d is %q", n, line)
		}
	}
	if tail := at.Log(t, p, id, provider.LogOptions{Tail: new(1)}); n != lines || tail != fmt.Sprintln(lines) {
		t.Errorf("got %d lines and the tail %q", n, tail)
	}
}

func TestTaskOutlivesACrashOfTheAgent(t *testing.T) {
	t.Parallel()
	own := ownAgent(t, nomadagent.Start)
	p := openNew(t, provider.Values{"address": own.Address})
	gate := filepath.Join(t.TempDir(), "gate")
	id := at.Start(t, p, at.Command("/bin/sh", "-c", `echo before; until [ -e "$0" ]; do sleep 0.1; done; echo after; exit 7`, gate))
	at.AwaitLog(t, p, id, "before\n")

	own.Kill()
	_, err := p.List(t.Context())
	at.Mentions(t, err, "cannot reach Nomad at "+own.Address)
	// The task ends while no agent is there to see it.
	if err := errors.Join(os.WriteFile(gate, nil, 0o600), own.Resume(t.Context())); err != nil {
		t.Fatal(err)
	}
	if s := at.Await(t, p, id, at.Exited); s.ExitCode != 7 || s.Requeues != 0 {
		t.Errorf("ended with %+v", s)
	}
	at.AwaitLog(t, p, id, "before\nafter\n")
}
