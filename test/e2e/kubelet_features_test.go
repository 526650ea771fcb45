package e2e

import (
	"os"
	"testing"
)

const resizable = "name: main, image: 'app:1', resources: {requests: {cpu: 1, memory: 16Mi}, limits: {memory: 64Mi}}"

func TestKubeletResizeWaitsForRoom(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), "--cpu=4", "--keep-node")
	n.createPod("app", "", "containers: [{"+resizable+"}]")
	n.createPod("neighbour", "", "containers: [{"+resizable+"}]")
	n.awaitResize("app", "1/64Mi x0")
	n.awaitResize("neighbour", "1/64Mi x0")

	n.resize("app", "5", "64Mi").Exits(0)
	n.awaitResize("app", "Infeasible 1/64Mi x0")
	n.Kubectl("vk", "pod", "why", "app").Exits(3).Prints("resize-infeasible").Prints(`cpu\s+request\s+from\s+1\s+to\s+5`)

	n.resize("app", "4", "128Mi").Exits(0)
	n.awaitResize("app", "Deferred 1/64Mi x0")
	n.Kubectl("vk", "pod", "why", "app").Exits(5).Prints("resize-deferred")
	n.Kubectl("vk", "pod", "timeline", "app").Exits(0).Prints("resize.*resize-deferred")

	// A restart must not take the spec for what the pod has.
	n.process.Signal(os.Interrupt)
	n.process.Wait()
	n.serve()
	n.awaitPod("app", "Running ready .*")
	n.awaitResize("app", "Deferred 1/64Mi x0")

	n.deletePod("neighbour", 1)
	n.awaitResize("app", "4/128Mi x0")
	n.awaitEvents("app", `(?s)ResizeInfeasible: .*enough capacity: cpu.*ResizeDeferred: .*ResizeStarted: .*ResizeCompleted: .*"cpu":"4"`)
	n.Kubectl("vk", "pod", "why", "app").Exits(0)
	n.Kubectl("vk", "pod", "timeline", "app").Exits(0).Prints("resize.*completed")
	n.createPod("late", "", "containers: [{"+resizable+"}]")
	n.awaitPod("late", "Failed/OutOfcpu.*")
}

func TestKubeletResizeFailsOrRestarts(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t))
	n.createPod("full", "memory: 48Mi", "containers: [{"+resizable+"}]")
	n.createPod("slow", "resize-delay: 1m", "containers: [{"+resizable+"}]")
	n.createPod("restarts", "", "containers: [{"+resizable+", resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]")
	for _, name := range []string{"full", "slow", "restarts"} {
		n.awaitResize(name, "1/64Mi x0")
	}

	n.resize("full", "1", "32Mi").Exits(0)
	n.awaitResize("full", "Error 1/64Mi x0")
	n.Kubectl("vk", "pod", "why", "full").Exits(3).Prints("resize-failed").Prints(`below\s+current\s+usage`)
	n.patchPod("full", `{"metadata":{"annotations":{"mock.kubectl-trio.io/memory":"8Mi"}}}`)
	n.awaitResize("full", "1/32Mi x0")

	n.resize("slow", "2", "64Mi").Exits(0)
	n.awaitResize("slow", "InProgress 1/64Mi x0")
	n.Kubectl("vk", "pod", "why", "slow").Exits(5).Prints("resize-in-progress")

	n.resize("restarts", "2", "64Mi").Exits(0)
	n.awaitResize("restarts", "2/64Mi x0")
	n.resize("restarts", "2", "128Mi").Exits(0)
	n.awaitResize("restarts", "2/128Mi x1")
	n.awaitEvents("restarts", "Killing: Container main resize requires restart")
}

func TestKubeletAttachAndDebug(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t))
	onNode := `--overrides={"spec":{"nodeName":"` + n.name + `"}}`
	n.Typing("printenv COLOUR\nexit 3\n", "run", "shell", "-i", "--image=app:1", "--env=COLOUR=red", "--restart=Never", onNode).
		Exits(3).Prints("^red$")
	n.Kubectl("logs", "shell").Exits(0).Prints(`\Ared\n\z`)

	n.createPod("app", "", "")
	n.awaitPod("app", "Running ready main=Running")
	n.Typing("echo looking\nexit 1\n", "debug", "app", "-i", "--image=tools:1", "--target=main", "--container=look", "--profile=general").
		Exits(0).Prints("^looking$")
	n.Eventually("^1$", "get", "pod/app", "-o=jsonpath={.status.ephemeralContainerStatuses[0].state.terminated.exitCode}")
	n.awaitPod("app", "Running ready main=Running")
	n.Kubectl("vk", "pod", "why", "app").Exits(0)

	// A debugger that still runs neither holds the pod up nor fails it.
	n.Kubectl("debug", "app", "--image=tools:1", "--container=idle", "--profile=general").Exits(0)
	n.Eventually(".", "get", "pod/app", "-o=jsonpath={.status.ephemeralContainerStatuses[1].state.running.startedAt}")
	n.createPod("job", "", "restartPolicy: Never")
	n.awaitPod("job", "Running ready main=Running")
	n.Kubectl("debug", "job", "--image=tools:1", "--profile=general").Exits(0)
	n.Eventually(".", "get", "pod/job", "-o=jsonpath={.status.ephemeralContainerStatuses[0].state.running.startedAt}")
	n.patchPod("job", `{"metadata":{"annotations":{"mock.kubectl-trio.io/exit-code":"0"}}}`)
	n.awaitPod("job", "Succeeded unready main=Completed:0")
	n.deletePod("app", 30)
	n.awaitPod("app", "gone")
}

func TestKubeletRefusesWhatTheProviderLacks(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), "--mock-bare")
	n.createPod("app", "", "containers: [{"+resizable+"}]")
	n.awaitPod("app", "Running ready main=Running")
	n.resize("app", "2", "64Mi").Exits(1).Says("without support for resize")
	n.Kubectl("attach", "app").Exits(1).Says("provider mock cannot attach")
	n.Kubectl("debug", "app", "--image=tools:1", "--container=look", "--profile=baseline").Exits(0)
	n.awaitEvents("app", `EphemeralContainerRefused: provider mock cannot run spec.ephemeralContainers\[look\]`)
	n.awaitPod("app", "Running ready main=Running")
}

func TestKubeletHidesSecretsAfterARestart(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), "--mock-state-dir=state")
	n.createSecret("db", map[string]string{"password": "hunter2"})
	n.createPod("app", "log: cannot log in with hunter2", `restartPolicy: Never, containers: [{name: main, image: "app:1",
		terminationMessagePolicy: FallbackToLogsOnError, envFrom: [{secretRef: {name: db}}]}]`)
	n.awaitPod("app", "Running ready main=Running")
	n.process.Signal(os.Interrupt)
	n.process.Wait()
	n.annotatePod("app", "exit-code", `"1"`)
	n.serve()
	ended := n.awaitPod("app", "Failed unready main=Error:1").Status.ContainerStatuses[0].State.Terminated
	servedEqual(t, "the termination message", ended.Message, "cannot log in with [redacted]\n")
}
