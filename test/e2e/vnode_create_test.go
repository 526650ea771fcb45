package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// vnodeCreate is the command that deploys a mock node named after the test's namespace.
func vnodeCreate(term *terminal, flags ...string) []string {
	// The selector matches no node, so the serving pod stays unscheduled until a test stands in for its kubelet.
	patch := `{"metadata":{"annotations":{"scheduler.alpha.kubernetes.io/node-selector":"test=none"},"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`
	_, err := cluster.Client.Kube.CoreV1().Namespaces().Patch(term.t.Context(), term.Namespace, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(term.t, err)
	term.t.Cleanup(func() {
		_ = cluster.Client.Kube.CoreV1().Nodes().Delete(context.Background(), term.Namespace, metav1.DeleteOptions{})
	})
	return append([]string{"vk", "create", term.Namespace, "--provider=mock", "--image=kubectl-trio:test"}, flags...)
}

func vnodeServingPod(term *terminal) (pod *corev1.Pod) {
	term.t.Helper()
	eventually(term.t, "the Deployment has a pod", func() bool {
		pods, err := cluster.Client.Kube.CoreV1().Pods(term.Namespace).List(term.t.Context(), metav1.ListOptions{LabelSelector: "kubectl-trio.io/node"})
		if err == nil && len(pods.Items) > 0 {
			pod = &pods.Items[0]
		}
		return pod != nil
	})
	return pod
}

// vnodeAccountTerminal has the rights of one of the namespace's ServiceAccounts.
func vnodeAccountTerminal(term *terminal, account string) *terminal {
	t := term.t
	t.Helper()
	config, err := clientcmd.LoadFromFile(term.Kubeconfig)
	must(t, err)
	token := term.Kubectl("create", "token", account).Exits(0).Stdout
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	}
	limited := *term
	limited.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, limited.Kubeconfig))
	return &limited
}

// vnodeRunPod stands in for a kubelet: it runs the pod's own arguments with a token of the pod's ServiceAccount, on loopback.
func vnodeRunPod(term *terminal, pod *corev1.Pod) *running {
	t := term.t
	t.Helper()
	inPod := vnodeAccountTerminal(term, pod.Spec.ServiceAccountName)
	inPod.Env = []string{"POD_NAME=" + pod.Name, "POD_NAMESPACE=" + pod.Namespace}

	health, err := process.FreePort()
	must(t, err)
	local := strings.NewReplacer("$(POD_IP)", "127.0.0.1", "--port=10250", "--port=0", "--health-port=10248", fmt.Sprint("--health-port=", health))
	args := []string{"vk"}
	for _, arg := range pod.Spec.Containers[0].Args {
		args = append(args, local.Replace(arg))
	}
	return inPod.Start(args...)
}

func vnodeExpectNothingLeft(term *terminal) {
	term.t.Helper()
	const kinds = "deployments,serviceaccounts,configmaps,roles,rolebindings,clusterroles,clusterrolebindings"
	term.Kubectl("get", kinds, "-A", "-o", "name", "-l", "kubectl-trio.io/node="+term.Namespace).Exits(0).Prints(`\A\z`)
}

// TestVnodeCreateServeDelete serves a node with exactly the rights that create gives it.
func TestVnodeCreateServeDelete(t *testing.T) {
	t.Parallel()
	term, user := newTerminal(t), newTerminal(t)
	node := term.Namespace
	create := term.Start(vnodeCreate(term, "--cpu=3", "--label=team=ml")...)
	pod := vnodeServingPod(term)
	server := vnodeRunPod(term, pod)
	create.Wait().Exits(0).Prints(`^deployment .* created\nnode/` + node + ` ready$`)
	term.Kubectl("vk", "describe", node).Exits(0).Prints(`^Serving pod: .*/` + pod.Name).Prints(`^Allocatable: cpu 3,`).Prints(`team=ml`)
	term.Kubectl(vnodeCreate(term)...).Exits(1).Says(`is being served already`)

	user.Kubectl("create", "secret", "generic", "token", "--from-literal=KEY=value").Exits(0)
	workload := user.Write("pod.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: app, annotations: {mock.kubectl-trio.io/log: hello}},
  spec: {containers: [{name: main, image: app, envFrom: [{secretRef: {name: token}}]}]}}`)
	user.Apply(user.Kubectl("vk", "target", "-f", workload, "--node", node).Exits(0).Stdout)
	user.Eventually(`^hello$`, "logs", "app")
	user.Eventually(`Started`, "get", "events")
	user.Kubectl("vk", "doctor", node, "-n", user.Namespace).Exits(0).Prints(`holds 1 pod`).Prints(`endpoint-loopback: .*--address`)
	user.Kubectl("vk", "top", node).Exits(0).Prints(` requests$`).Says(`loopback address; serve the node with --address`)

	vnodeExpectKubeletRights(term, user, pod.Spec.ServiceAccountName)

	user.Kubectl("vk", "delete", node, "--yes").Exits(1).Says(`add -n ` + term.Namespace)
	term.Kubectl("vk", "delete", node).Exits(1).Says(`1 pod to remove`).Says(`pass --yes`)
	// The finalizer holds the pod until its process has ended, as a kubelet would.
	term.Kubectl("patch", "pod", pod.Name, "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/running"]}}`).Exits(0)
	deletion := term.Start("vk", "delete", node, "--yes")
	term.Eventually(`\d`, "get", "pod", pod.Name, "-o", "jsonpath={.metadata.deletionTimestamp}")
	vnodeExpectPods(user, "")
	server.Signal(syscall.SIGTERM)
	if log := server.Wait().Stderr; strings.Contains(log, "forbidden") {
		t.Errorf("the role is too narrow:\n%s", log)
	}
	term.Kubectl("patch", "pod", pod.Name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).Exits(0)
	deletion.Wait().Exits(0).Prints(`^node ` + node + ` deleted$`)
	term.Kubectl("get", "node", node).Exits(1)
	vnodeExpectNothingLeft(term)
}

func TestVnodeCreateSaysWhyNot(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	create := term.Start(vnodeCreate(term, "--dump=evidence")...)
	pod, pods := vnodeServingPod(term), cluster.Client.Kube.CoreV1().Pods(term.Namespace)
	host := vnodeAlive(term, "host", nil)
	must(t, pods.Bind(t.Context(), &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: host.Name}}, metav1.CreateOptions{}))
	status := `{"status":{"containerStatuses":[{"name":"node","image":"x","imageID":"","ready":false,"restartCount":0,"state":{"waiting":{"reason":"InvalidImageName"}}}]}}`
	_, err := pods.Patch(t.Context(), pod.Name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
	must(t, err)
	create.Wait().Exits(3).Prints(`not ready\n  invalid-image-name: `).Says(`evidence written`).Says(`next: kubectl vk delete`)
	term.Kubectl(vnodeCreate(term)...).Exits(1).Says(`exists already; .* kubectl vk delete`)
}

func TestVnodeCreateChangesNothingWhenRefused(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Kubectl(vnodeCreate(term, "--cpu=lots")...).Exits(2).Says(`--cpu takes a quantity`)
	term.Kubectl(vnodeCreate(term, "--label=node-role.kubernetes.io/gpu=")...).Exits(2).Says(`a kubelet may not give itself that label`)
	term.Kubectl(vnodeCreate(term, "--mock-provision-claims")...).Exits(1).Says(`more than a kubelet's rights`)
	term.Kubectl(vnodeCreate(term, "--mock-rules", term.Write("rules.yaml", "seed: 7"), "--dry-run=client", "-o", "yaml")...).Exits(0).
		Prints(`rules: /etc/kubectl-vk/rules\n +rules: 'seed: 7'`)
	secret := term.Write("nomad.yaml", "token: hunter2\n")
	refusal := term.Kubectl(vnodeCreate(term, "--provider=nomad", "--config", secret)...).Exits(1).Says(`under the key NOMAD_TOKEN, and pass --secret`)
	if strings.Contains(refusal.String(), "hunter2") {
		t.Errorf("the credential is shown:\n%s", refusal)
	}
	term.Kubectl("vk", "create", vnodeAlive(term, "real", nil).Name, "--provider=mock", "--image=i").Exits(1).Says(`exists and is not a mock node`)

	// The last object clashes with one of the user's, so those before it are removed again.
	term.Kubectl("create", "deployment", "vk-"+term.Namespace, "--image=theirs", "--replicas=0").Exits(0)
	term.Kubectl(vnodeCreate(term)...).Exits(1).Says(`deployment .* exists already`)
	vnodeExpectNothingLeft(term)
	term.Kubectl("vk", "delete", term.Namespace).Exits(1).Says(`not found`)
	term.Kubectl("get", "deployment", "vk-"+term.Namespace).Exits(0)
}

// TestVnodePrintedManifests applies what a dry run prints, and deletes it again. No pod of it ever runs.
func TestVnodePrintedManifests(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	offline := *term
	offline.Kubeconfig, offline.Env = os.DevNull, []string{"NOMAD_TOKEN=hunter2", "NOMAD_REGION=local"}
	printed := offline.Kubectl(vnodeCreate(term, "-n", term.Namespace, "--provider=nomad", "--nomad-namespace=batch", "--secret=nomad", "--dry-run=client", "-o", "yaml")...).Exits(0).
		Prints(`config.yaml: \|\n +namespace: batch\n +kind: ConfigMap`).Prints(`secretRef:\n +name: nomad`).Prints(`type: Recreate`).Prints(`path: /readyz`)
	term.Apply(printed.Stdout)
	vnodeServingPod(term)
	term.Kubectl("vk", "logs", term.Namespace).Exits(1).Says(`is not scheduled; see: kubectl vk pod why`)
	term.Kubectl("vk", "delete", term.Namespace).Exits(0).Prints(`^configmap .* deleted$`)
	vnodeExpectNothingLeft(term)
}

// A server registers nodes, and they get pods, for as long as its deletion has not stopped it.
func TestVnodeDeleteTakesWhatCameAfterThePlan(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Kubectl(vnodeCreate(term, "--count=2", "--wait=false")...).Exits(0)
	register := func(index string) vnodeStandIn {
		node := vnodeAlive(term, index, vnodeUpstream)
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"kubectl-trio.io/serving-pod":"%s/vk-%[1]s-hash-abcde"}}}`, term.Namespace)
		_, err := cluster.Client.Kube.CoreV1().Nodes().Patch(t.Context(), node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		must(t, err)
		return node
	}
	early, cordoning := register("0"), newKhjobBarrier(t)
	proxied, via := term.Proxied()
	vnodeBefore(via, proxy.Request.IsWrite, cordoning.hold)
	deletion := proxied.Start("vk", "delete", term.Namespace, "--yes", "-o", "json")

	eventually(t, "the plan is made", cordoning.reached.Load)
	// The server's own namespace admits only restricted pods.
	elsewhere := vnodeStandIn{term: newTerminal(t), Name: early.Name}
	elsewhere.RunPod("newcomer")
	late := register("1")
	cordoning.release()
	elsewhere.StopPod("newcomer")

	deletion.Wait().Exits(0).Prints(`"name": "newcomer"`)
	if early.Get() != nil || late.Get() != nil {
		t.Error("a node is left")
	}
}

func TestVnodeLogsOfTheServingPod(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	node := vnodeAlive(term, "a", vnodeUpstream)
	term.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: server, annotations: {mock.kubectl-trio.io/log: "first\n\e[2Jsecond"}}, spec: {containers: [{name: main, image: app}]}}`)
	term.Kubectl("annotate", "node", node.Name, "kubectl-trio.io/serving-pod="+term.Namespace+"/server").Exits(0)
	term.Eventually(`\Afirst\n\\x1b\[2Jsecond\n\z`, "vk", "logs", node.Name).Says(`reading pod .*/server, container main`)
	term.Kubectl("vk", "logs", node.Name, "--tail=1").Exits(0).Prints(`\A\S+second\n\z`)
	term.Kubectl("vk", "logs", node.Name, "--tail=0").Exits(0).Prints(`\A\z`)
}

// TestVnodeOnAServedNode takes the example through target, drain, doctor and delete, on real mock nodes.
func TestVnodeOnAServedNode(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := term.Namespace
	server := term.Start("vk", "run", node, "--provider=mock", "--keep-node")
	server.Await(`ready`)
	term.Apply(term.Kubectl("vk", "target", "-f", filepath.Join(repository, "examples/vk/web.yaml"), "--node", node).Exits(0).Stdout)
	term.Eventually(`^1$`, "get", "pdb", "web", "-o", "jsonpath={.status.disruptionsAllowed}")

	// The server would allow each eviction alone.
	term.Kubectl("vk", "drain", node, "--dry-run=server").Exits(1).Prints(`is Blocked: .*no other node would get a replacement`)
	drain := term.Start("vk", "drain", node, "--yes")
	drain.Await(`is Blocked: .*budget web needs 2.*; not ready: web-`)
	term.Kubectl("delete", "pdb", "web").Exits(0)
	drain.Wait().Exits(0).Prints(`drained`)
	term.Kubectl("vk", "uncordon", node).Exits(0)
	term.Eventually(`^3$`, "get", "deployment", "web", "-o", "jsonpath={.status.readyReplicas}")

	server.Signal(os.Interrupt)
	server.Wait()
	term.Kubectl("vk", "doctor", node).Exits(3).Prints(`stale-lease: .*was stopped`).Prints(`stranded-pods: .* 3 pods`)
	term.Kubectl("vk", "delete", node, "--yes").Exits(0).Prints(`^node .* deleted$`).Says(`did not stop 3 pods`)
}

func init() {
	scenarios = append(scenarios,
		scenario{Name: "vk create", DryRun: true, Prepare: func(term *terminal) play {
			return play{
				Args:      vnodeCreate(term),
				Meanwhile: func() { vnodeRunPod(term, vnodeServingPod(term)).Await(`ready`) },
				Check:     func(r result) { r.Prints(`\A(.* created\n){4}node/\S+ ready\n\z`) },
			}
		}},
		scenario{Name: "vk delete", DryRun: true, Prepare: func(term *terminal) play {
			term.Kubectl(vnodeCreate(term, "--wait=false")...).Exits(0)
			return play{Args: []string{"vk", "delete", term.Namespace}, Check: func(result) { vnodeExpectNothingLeft(term) }}
		}},
	)
}
