package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestJobSetLogsFollowScalingAndRestarts(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "mock.log=up \x1b[2J", "spec=failurePolicy: {maxRestarts: 1}")
	all, capped := js.Start("jobset", "logs", "js", "-f"), js.Start("jobset", "logs", "js", "-f", "--max-log-requests=1")
	watch := js.Start("jobset", "list", "-w")
	all.Await(`w-0-0`)
	capped.Await(`w-0-0`)
	watch.Await(`^js +Running +1/1`)

	js.Kubectl("jobset", "scale", "js", "--pods=2").Exits(0)
	js.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(0)
	all.Await(`w-1-1`)
	capped.Await(`following only 1 container`)
	watch.Await(`^js +Running +4/4`)

	// The pod that fails has no stream of its own, and the restart is about to delete it.
	js.end(1, "js-w-1-1-", 1)
	capped.Await(`w-1-1`)
	eventually(t, "the JobSet has restarted", func() bool { return js.status("restarts") == 1 })
	js.Kubectl("jobset", "wait", "js", "--for=ready").Exits(0)
	js.end(0, "js-", 4)

	res := all.Wait().Exits(0)
	for _, pod := range []string{"w-0-0", "w-0-1", "w-1-0", "w-1-1"} {
		if got := strings.Count(res.Stdout, "["+pod+`] up \x1b[2J`+"\n"); got != 2 {
			t.Errorf("want the escaped line of %s once for each attempt:\n%s", pod, res)
		}
	}
	if res := capped.Wait().Exits(0); strings.Count(res.Stdout, "[w-1-1]") != 2 {
		t.Errorf("the cap lost a log:\n%s", res)
	}
	js.Kubectl("delete", "jobset", "js").Exits(0)
	watch.Await(`^js +Deleted`)
	watch.Signal(os.Interrupt)
	watch.Wait().Exits(130)
}

func TestJobSetLogsOfRestartedContainers(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "restart=OnFailure", "retries=9", "mock.fail=container-crash", "mock.fail-attempts=1", "mock.log=one\ntwo")
	js.Eventually(`Running +1\b`, "get", "pods")
	js.Kubectl("jobset", "logs", "js", "--previous", "--prefix=false").Exits(0).Prints(`\Aone\ntwo\n\z`)
	js.Kubectl("jobset", "logs", "js", "--tail=1", "--since=1h", "--timestamps").Exits(0).Prints(`\A\[w-0-0\] \d{4}-\S+Z two\n\z`)
	js.Kubectl("jobset", "logs", "js", "--tail=0").Exits(0).Prints(`\A\z`)
	js.Kubectl("jobset", "logs", "js", "-c", "mian").Exits(1).Says(`no container "mian", only: main`)
}

func TestJobSetLogsEndWhenTheirReaderDoes(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "mock.log="+strings.Repeat("tick\n", 1500), "mock.log-interval=100ms")
	pipeline := exec.CommandContext(t.Context(), "sh", "-c", "kubectl jobset logs js -f --timeout=170s | head -n 1")
	pipeline.Env = environment(js.Kubeconfig)
	if out, err := pipeline.CombinedOutput(); err != nil || string(out) != "[w-0-0] tick\n" {
		t.Errorf("got %q, %v; want one line and no complaint", out, err)
	}
}
