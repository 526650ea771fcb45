//go:build root && linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

// The files are those of cgroup v2, and else of v1.
const (
	readMemoryLimit = "cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/memory.limit_in_bytes"
	readCPUQuota    = "cat /sys/fs/cgroup/cpu.max 2>/dev/null || cat /sys/fs/cgroup/cpu*/cpu.cfs_quota_us"
)

func TestRootCRIResize(t *testing.T) {
	n := newCRINode(t)
	n.apply(`
apiVersion: v1
kind: Pod
metadata: {name: app}
spec: {ON_NODE, terminationGracePeriodSeconds: 1, containers: [{name: main, image: IMAGE, command: [sleep, "900"],
  resources: {requests: {cpu: 100m, memory: 8Mi}, limits: {cpu: 500m, memory: 64Mi}}}]}
`)
	n.awaitResize("app", "100m/64Mi x0")
	n.Kubectl("patch", "pod/app", "--subresource=resize", "--patch",
		`{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"200m"},"limits":{"cpu":"800m","memory":"128Mi"}}}]}}`).Exits(0)
	n.awaitResize("app", "200m/128Mi x0")
	n.Kubectl("exec", "app", "--", "sh", "-c", readMemoryLimit+"; "+readCPUQuota).Exits(0).Prints(`^134217728\n80000\b`)

	n.Kubectl("exec", "app", "--", "dd", "if=/dev/zero", "of=/dev/shm/held", "bs=1M", "count=40").Exits(0)
	n.resize("app", "200m", "32Mi").Exits(0)
	n.awaitResize("app", "Error 200m/128Mi x0")
	n.Kubectl("vk", "pod", "why", "app").Exits(3).Prints("resize-failed").Prints(`below\s+current\s+usage`)
	n.Kubectl("exec", "app", "--", "rm", "/dev/shm/held").Exits(0)
	n.awaitResize("app", "200m/32Mi x0")
	n.Kubectl("exec", "app", "--", "sh", "-c", readMemoryLimit).Exits(0).Prints(`^33554432$`)
	n.Kubectl("delete", "pod/app").Exits(0)
	n.awaitEmptyBackend()
}

func TestRootCRIAttachAndDebug(t *testing.T) {
	n := newCRINode(t)
	image, onNode := "--image="+containerd.BusyboxImage, `--overrides={"spec":{"nodeName":"`+n.name+`"}}`
	// The runtime ends the session with stdin, so the log is where the output is sure to be.
	n.Typing("echo $((6*7))\nexit 3\n", "run", "shell", "-i", image, "--restart=Never", onNode).Exits(3)
	n.Kubectl("logs", "shell").Exits(0).Prints("^42$")

	n.apply(`{apiVersion: v1, kind: Pod, metadata: {name: app},
  spec: {ON_NODE, terminationGracePeriodSeconds: 1, containers: [{name: main, image: IMAGE, command: [sleep, "901"]}]}}`)
	n.Kubectl("wait", "pod/app", "--for=condition=Ready", "--timeout=3m").Exits(0)
	debugger := n.startOnTerminal("debug", "app", "-it", image, "--target=main", "--profile=baseline")
	debugger.enter("ps; stty size")
	debugger.Await(`(?s)sleep 901.*24 100`)
	debugger.enter("exit")
	debugger.Wait().Exits(0)

	n.Kubectl("debug", "app", image, "--container=root", "--profile=sysadmin").Exits(0)
	n.Eventually("--cri-allow-privileged.*--profile=baseline", "get", "pod/app", "-o=jsonpath={.status.ephemeralContainerStatuses}")
	n.Kubectl("get", "pod/app").Prints(`1/1 +Running +0`)
	n.Kubectl("delete", "pods", "--all").Exits(0)
	n.awaitEmptyBackend()
}

func TestRootCRIHostPort(t *testing.T) {
	n := newCRINode(t)
	// The tests have a network of their own, so the port is free.
	const port = 18080
	address := fmt.Sprint("127.0.0.1:", port)
	machines, err := net.Listen("tcp", address)
	must(t, err)
	n.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {ON_NODE, terminationGracePeriodSeconds: 1,
  containers: [{name: main, image: IMAGE, command: [nc, -ll, -p, "80", -e, echo, hello], ports: [{containerPort: 80, hostPort: %d}]}]}}`, port))
	n.Eventually("host port 18080/TCP is in use by a program of the machine", "get", "events")
	must(t, machines.Close())

	eventually(t, "the host port leads to the pod", func() bool {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return false
		}
		defer conn.Close()
		greeting, _ := io.ReadAll(conn)
		return string(greeting) == "hello\n"
	})
	n.Kubectl("delete", "pod/web").Exits(0)
	n.awaitEmptyBackend()
}
