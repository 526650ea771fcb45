//go:build root && linux

package cri

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func key(content string) provider.File {
	return provider.File{Path: "dir/key", Data: []byte(content), Mode: 0o400}
}

func TestRootVolumes(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container(`
securityContext: {runAsUser: 1000, fsGroup: 3000}
volumes:
- {name: scratch, emptyDir: {}}
- {name: memory, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
- {name: config, configMap: {name: c}}
- {name: secret, secret: {secretName: s}}
containers:
- volumeMounts:
  - {name: scratch, mountPath: /scratch}
  - {name: scratch, mountPath: /inner, subPath: a/b}
  - {name: memory, mountPath: /memory}
  - {name: config, mountPath: /config}
  - {name: secret, mountPath: /secret}
  - {name: secret, mountPath: /etc/key, subPath: dir/key}
`, "sleep 600")
	r.start(c, key("old\n"))
	got := r.exec(c.ID, `exec 2>&1; echo kept >/inner/file; echo too >/memory/file; stat -c %g /scratch/a/b/file
		cat /config/dir/key /secret/dir/key /etc/key; stat -f -c %T /secret; touch /config/x
		dd if=/dev/zero of=/memory/big bs=1M count=2 2>&1 | grep -c 'No space'`)
	if want := "3000\nold\nold\nold\ntmpfs\ntouch: /config/x: Read-only file system\n1\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	r.reopen()
	must(t, r.writeVolumes(c.Pod, key("new\n")))
	got = r.exec(c.ID, "cat /config/dir/key /secret/dir/key /etc/key /inner/file /memory/file")
	if want := "new\nnew\nold\nkept\ntoo\n"; got != want { // As on a kubelet, a subPath gets no updates.
		t.Errorf("after an update, got\n%s\nwant\n%s", got, want)
	}
}

func TestRootSubPathStaysInItsVolume(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	outside := t.TempDir()
	c := r.container("{volumes: [{name: v, emptyDir: {}}], containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}",
		fmt.Sprintf("ln -s %s /v/absolute; ln -s ../../../../../../../../../..%[1]s /v/relative; echo linked", outside))
	r.wantOutput(c, "linked\n")
	c.ID.Attempt++
	for _, subPath := range []string{"absolute", "relative", "absolute/new", "relative/new", "../.."} {
		c.Spec.VolumeMounts[0].SubPath = subPath
		wantError(t, r.tryStart(c), "failed to prepare subPath")
	}
	if made, _ := os.ReadDir(outside); len(made) > 0 {
		t.Errorf("made %v outside the volume", made)
	}
}

func TestRootHostPathOutlivesItsPod(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	host := filepath.Join(t.TempDir(), "data")
	spec := "{volumes: [{name: v, hostPath: {path: " + host + ", type: %s}}], containers: [{volumeMounts: [{name: v, mountPath: /v, subPath: sub}]}]}"
	c := r.container(fmt.Sprintf(spec, "DirectoryOrCreate"), "echo precious | tee /v/file")
	wantError(t, r.tryStart(c), "--cri-allow-host-path")

	r.given["allowHostPath"] = "true"
	r.reopen()
	wantError(t, r.tryStart(r.container(fmt.Sprintf(spec, "Directory"), "true")), "hostPath type check failed")
	r.wantOutput(c, "precious\n")
	must(t, r.Remove(t.Context(), c.ID))
	must(t, r.RemovePod(t.Context(), c.ID.Pod))
	if content, err := os.ReadFile(filepath.Join(host, "sub", "file")); string(content) != "precious\n" {
		t.Errorf("after the pod's removal the machine's file holds %q (%v)", content, err)
	}
}
