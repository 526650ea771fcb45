//go:build root && linux

package cri

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestRootSecuritySettingsReachTheProcess(t *testing.T) {
	profiles := t.TempDir()
	const noMkdir = `{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}`
	must(t, os.WriteFile(filepath.Join(profiles, "no-mkdir.json"), []byte(noMkdir), 0o600))
	r := newRig(t, containerd.Options{}, provider.Values{"seccompRoot": profiles})

	r.wantOutput(r.container(`
securityContext:
  runAsUser: 1
  runAsGroup: 2000
  runAsNonRoot: true
  fsGroup: 3000
  supplementalGroups: [4000]
  seccompProfile: {type: RuntimeDefault}
  sysctls: [{name: net.ipv4.tcp_fin_timeout, value: "17"}]
containers:
- securityContext:
    runAsUser: 1000
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL], add: [CAP_NET_BIND_SERVICE]}
`, `exec 2>&1; id -u; id -G; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; touch /tmp/x
		cat /proc/sys/net/ipv4/tcp_fin_timeout; grep -c ' /proc/sys proc ro' /proc/mounts; wc -c </proc/keys`),
		"1000\n2000 3000 4000\nCapBnd:\t0000000000000400\nNoNewPrivs:\t1\nSeccomp:\t2\ntouch: /tmp/x: Read-only file system\n17\n1\n0\n")

	r.wantOutput(r.container("securityContext: {seccompProfile: {type: Localhost, localhostProfile: no-mkdir.json}}", "mkdir /tmp/d"),
		"mkdir: can't create directory '/tmp/d': Operation not permitted\n")

	r.containerd.Import(t, "images.test/nobody:1", containerd.BuildBusybox(t, containerd.ImageConfig{User: "nobody"}))
	r.wantOutput(r.container("{securityContext: {runAsGroup: 7}, containers: [{image: images.test/nobody:1}]}", "id -u; id -g"), "65534\n7\n")

	var wait *provider.WaitError
	if err := r.tryStart(r.container("securityContext: {runAsNonRoot: true}", "true")); !errors.As(err, &wait) || wait.Reason != provider.ReasonConfigError {
		t.Errorf("a root image under runAsNonRoot gave %v", err)
	}
}

func TestRootPrivilegeNeedsItsSetting(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("containers: [{securityContext: {privileged: true}}]", "mount -t tmpfs tmpfs /tmp && echo mounted")
	wantError(t, r.tryStart(c), "--cri-allow-privileged")
	if sandboxes := r.containerd.Sandboxes(t); len(sandboxes) > 0 {
		t.Errorf("a refused pod got a sandbox: %v", sandboxes)
	}
	r.given["allowPrivileged"] = "true"
	r.reopen()
	r.wantOutput(c, "mounted\n")
}

func TestRootStrictGroupsAreAppliedOrRefused(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("securityContext: {runAsUser: 5, runAsGroup: 6, supplementalGroupsPolicy: Strict}", "id -G")
	status, err := r.runtime.Status(t.Context(), &runtimeapi.StatusRequest{})
	must(t, err)
	if status.GetFeatures().GetSupplementalGroupsPolicy() {
		r.wantOutput(c, "6\n")
	} else {
		wantError(t, r.tryStart(c), "spec.securityContext.supplementalGroupsPolicy")
	}
}

func TestRootLimits(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	r.wantOutput(r.container("containers: [{resources: {limits: {cpu: 500m, memory: 64Mi}}}]", `cd /sys/fs/cgroup
		if [ -e cpu.max ]; then cut -d' ' -f1 cpu.max memory.max; else cat cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes; fi`),
		"50000\n67108864\n")

	// The pause is for containerd, which starts to watch for OOM kills only after the container.
	hungry := r.container("containers: [{resources: {limits: {memory: 32Mi}}}]", "sleep 3; exec dd if=/dev/zero of=/dev/null bs=200M count=1")
	r.start(hungry)
	if status := r.awaitExit(hungry.ID); status.ExitCode != 137 || status.Reason != provider.ReasonOOMKilled {
		t.Errorf("got %+v, want an OOM kill", status)
	}
}
