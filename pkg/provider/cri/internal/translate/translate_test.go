package translate

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var node = Node{Owner: "0123456789abcdef", ClusterDomain: "cluster.local", SeccompRoot: "/profiles", MemoryBytes: 10 << 30}

func parsePod(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name, pod.UID = "team", "web", "uid-1"
	if err := yaml.UnmarshalStrict([]byte(spec), &pod.Spec); err != nil {
		t.Fatal(err)
	}
	return pod
}

func firstContainer(pod *corev1.Pod) provider.Container {
	spec := pod.Spec.Containers[0]
	return provider.Container{ID: provider.ID{Pod: provider.RefOf(pod), Container: spec.Name, Attempt: 2}, Pod: pod, Spec: spec}
}

func withContainer(fields string) string { return "containers: [{name: c, " + fields + "}]" }

func TestAdmit(t *testing.T) {
	permissive := node
	permissive.AllowPrivileged, permissive.AllowHostPath, permissive.AppArmor = true, true, true
	permissive.AllowHostNetwork = true
	const c = "spec.containers[c]"
	for _, test := range []struct {
		spec, field string
		permitted   bool // by the permissive node
	}{
		{withContainer("securityContext: {capabilities: {add: [NET_BIND_SERVICE], drop: [ALL, cap_net_raw]}}"), "", true},
		{"securityContext: {seLinuxOptions: {}, sysctls: [{name: net/ipv4/tcp_syncookies, value: '1'}]}", "", true},
		{withContainer("ports: [{containerPort: 80, hostPort: 80}]"), "", true},
		{"hostNetwork: true", "spec.hostNetwork", true},
		{"volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]", "", true},
		{withContainer("securityContext: {privileged: true}"), c + ".securityContext.privileged", true},
		{"initContainers: [{name: i, securityContext: {privileged: true}}]", "spec.initContainers[i].securityContext.privileged", true},
		{withContainer("securityContext: {capabilities: {add: [cap_sys_admin]}}"), c + ".securityContext.capabilities.add[SYS_ADMIN]", true},
		{withContainer("securityContext: {capabilities: {add: [ALL]}}"), c + ".securityContext.capabilities.add[ALL]", true},
		{"hostPID: true", "spec.hostPID", true},
		{"hostIPC: true", "spec.hostIPC", true},
		{"securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}", "spec.securityContext.sysctls[kernel.msgmax]", true},
		{"volumes: [{name: v, hostPath: {path: /}}]", "spec.volumes[v].hostPath", true},
		{"securityContext: {appArmorProfile: {type: RuntimeDefault}}", "spec.securityContext.appArmorProfile", true},
		{withContainer("securityContext: {capabilities: {drop: [NETRAW]}}"), c + ".securityContext.capabilities", false},
		{withContainer("securityContext: {seLinuxOptions: {level: s0}}"), c + ".securityContext.seLinuxOptions", false},
		{withContainer("securityContext: {procMount: Unmasked}"), c + ".securityContext.procMount", false},
		{withContainer("resources: {limits: {ephemeral-storage: 1Gi}}"), c + ".resources.limits[ephemeral-storage]", false},
		{withContainer("resources: {limits: {nvidia.com/gpu: 1}}"), c + ".resources.limits[nvidia.com/gpu]", false},
		{withContainer("lifecycle: {stopSignal: SIGINT}"), c + ".lifecycle.stopSignal", false},
		{withContainer("volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]"), c + ".volumeMounts[/v].mountPropagation", false},
		{"hostUsers: false", "spec.hostUsers", false},
		{"runtimeClassName: gvisor", "spec.runtimeClassName", false},
		{"setHostnameAsFQDN: true\nsubdomain: " + strings.Repeat("s", 50), "spec.setHostnameAsFQDN", false},
		{"volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}]", "spec.volumes[v].emptyDir.sizeLimit", false},
		{"volumes: [{name: v, emptyDir: {medium: HugePages}}]", "spec.volumes[v].emptyDir.medium", false},
	} {
		pod := parsePod(t, test.spec)
		refused := &provider.RefusedError{}
		if err := node.Admit(pod); errors.As(err, &refused) != (test.field != "") || refused.Field != test.field {
			t.Errorf("%s: got %v, want a refusal of %q", test.spec, err, test.field)
		}
		if err := permissive.Admit(pod); (err == nil) != test.permitted {
			t.Errorf("%s: with everything allowed, got %v", test.spec, err)
		}
	}
}

func TestRunAsNonRoot(t *testing.T) {
	root, named, numbered := &runtimeapi.Image{}, &runtimeapi.Image{Username: "app"}, &runtimeapi.Image{Uid: &runtimeapi.Int64Value{Value: 7}}
	for _, test := range []struct {
		own   string
		image *runtimeapi.Image
		want  string
	}{
		{"{}", root, "image will run as root"},
		{"{}", named, "non-numeric user (app)"},
		{"{runAsUser: 0}", numbered, "runAsUser breaks non-root policy"},
		{"{}", numbered, ""},
		{"{runAsUser: 5}", named, ""},
		{"{runAsNonRoot: false}", root, ""},
	} {
		pod := parsePod(t, "securityContext: {runAsNonRoot: true}\n"+withContainer("securityContext: "+test.own))
		_, err := node.Container(firstContainer(pod), test.image)
		wait := &provider.WaitError{}
		if errors.As(err, &wait) != (test.want != "") || !strings.Contains(wait.Message, test.want) {
			t.Errorf("%s with image %v: got %v, want %q", test.own, test.image, err, test.want)
		}
	}
}

func TestBinaryEnvironmentIsNamedButNotShown(t *testing.T) {
	for _, value := range []string{"hunter2\x00", "hunter2\xff"} {
		c := firstContainer(parsePod(t, withContainer("")))
		c.Env = []provider.EnvVar{{Name: "KEY", Value: value}}
		if _, err := node.Container(c, nil); err == nil || !strings.Contains(err.Error(), "KEY") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", value, err)
		}
	}
}

func TestResources(t *testing.T) {
	for _, test := range []struct {
		resources string
		class     corev1.PodQOSClass
		want      [4]int64 // shares, quota, memory, OOM score
	}{
		{"{}", corev1.PodQOSBestEffort, [4]int64{2, 0, 0, 1000}},
		{"{limits: {cpu: 1500m, memory: 64Mi}}", corev1.PodQOSGuaranteed, [4]int64{1536, 150000, 64 << 20, -997}},
		{"{requests: {cpu: 250m, memory: 1Gi}, limits: {cpu: 2}}", corev1.PodQOSBurstable, [4]int64{256, 200000, 0, 900}},
		{"{requests: {cpu: 0}, limits: {cpu: 1m}}", corev1.PodQOSBurstable, [4]int64{2, 1000, 0, 999}},
		{"{requests: {cpu: 1000, memory: 1Ei}}", corev1.PodQOSBurstable, [4]int64{262144, 0, 0, 3}},
	} {
		pod := parsePod(t, withContainer("resources: "+test.resources))
		pod.Status.QOSClass = test.class
		r := node.Resources(firstContainer(pod))
		if got := [4]int64{r.GetCpuShares(), r.GetCpuQuota(), r.GetMemoryLimitInBytes(), r.GetOomScoreAdj()}; got != test.want {
			t.Errorf("%s: got %v, want %v", test.resources, got, test.want)
		}
	}
}

func TestDNS(t *testing.T) {
	const host = "# comment\r\nnameserver 192.0.2.1 ; old\r\nsearch first.test\nsearch corp.test .\noptions edns0 ndots:1\n"
	const fromHost = "192.0.2.1 | corp.test | edns0 ndots:1"
	const fromCluster = "10.0.0.10 | team.svc.cluster.local svc.cluster.local cluster.local corp.test | ndots:5"
	clustered := node
	clustered.ClusterDNS = []string{"10.0.0.10"}
	for _, test := range []struct {
		node       Node
		spec, want string
	}{
		{node, "dnsPolicy: ClusterFirst", fromHost},
		{clustered, "dnsPolicy: ClusterFirst", fromCluster},
		{clustered, "dnsPolicy: Default", fromHost},
		{clustered, "{dnsPolicy: ClusterFirst, hostNetwork: true}", fromHost},
		{clustered, "{dnsPolicy: ClusterFirstWithHostNet, hostNetwork: true}", fromCluster},
		{clustered, "{dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.9], options: [{name: rotate}]}}", "192.0.2.9 |  | rotate"},
		{node, "dnsConfig: {searches: [corp.test, b.test], options: [{name: ndots, value: '2'}]}", "192.0.2.1 | corp.test b.test | edns0 ndots:2"},
	} {
		dns := test.node.dns(parsePod(t, test.spec), host)
		got := strings.Join(dns.GetServers(), " ") + " | " + strings.Join(dns.GetSearches(), " ") + " | " + strings.Join(dns.GetOptions(), " ")
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.spec, got, test.want)
		}
	}
}

func TestLongPodNameMakesAValidHostname(t *testing.T) {
	pod := parsePod(t, "{}")
	pod.Name = strings.Repeat("a", 62) + "-tail"
	if got := node.Sandbox(pod, 0, Placement{}).GetHostname(); got != strings.Repeat("a", 62) {
		t.Errorf("got %q", got)
	}
}

func TestLabelsVersion1(t *testing.T) {
	labels := map[string]string{}
	fixture, err := os.ReadFile("testdata/labels-v1.json")
	if err := errors.Join(err, yaml.Unmarshal(fixture, &labels)); err != nil {
		t.Fatal(err)
	}
	c := firstContainer(parsePod(t, withContainer("")))
	if got, err := AttemptOf(labels); err != nil || got != c.ID {
		t.Errorf("read %v (%v), want %v", got, err, c.ID)
	}
	config, err := node.Container(c, nil)
	if diff := cmp.Diff(labels, config.GetLabels()); err != nil || diff != "" {
		t.Errorf("the labels have changed (%v):\n%s", err, diff)
	}
	labels[formatLabel] = "2"
	if _, err := AttemptOf(labels); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestLeavingAppArmorNeedsPrivilege(t *testing.T) {
	pod, confining := parsePod(t, "securityContext: {appArmorProfile: {type: Unconfined}}"), node
	confining.AppArmor = true
	if err := confining.Admit(pod); err == nil || !strings.Contains(err.Error(), "--cri-allow-privileged") {
		t.Errorf("with AppArmor: got %v", err)
	}
	if err := node.Admit(pod); err != nil {
		t.Errorf("without AppArmor: got %v", err)
	}
}

func TestTheMemoryLimitEndsTheWholeContainerOnCgroup2(t *testing.T) {
	c, unified := firstContainer(parsePod(t, withContainer("image: i"))), node
	unified.UnifiedCgroups = true
	if v1, v2 := node.Resources(c).GetUnified(), unified.Resources(c).GetUnified(); len(v1) > 0 || v2["memory.oom.group"] != "1" {
		t.Errorf("got %v on version 1 and %v on version 2", v1, v2)
	}
}
