package files_test

import (
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// Hardly any change to a packed archive gets past its checksums, so this packs what has been changed.
func FuzzArchiveEntry(f *testing.F) {
	const dump = "../testdata/dump-v1/"
	pod, index := scene.ReadFile(f, dump+"pods/shop/crash/pod.yaml"), scene.ReadFile(f, dump+"dump.json")
	f.Add("dump.json", index)
	f.Add("pods/shop/crash/main.previous.log", "panic: boom\n")
	f.Add("cluster-resources/pods/logs/shop/crash/main-previous.log", "panic: boom\n")
	f.Add("cluster-resources/events/shop.json", `{"items":[{"involvedObject":{"kind":"Pod","name":"crash"},"reason":"BackOff"}]}`)
	f.Add("namespaces/shop/pods/crash/main/main/logs/current.log", "panic: boom\n")
	f.Add("shop/crash/logs.txt", "==== START logs for container main of pod shop/crash ====\nboom\n")
	f.Fuzz(func(t *testing.T, name, content string) {
		if len(name) == 0 || len(name) > 200 || strings.HasSuffix(name, "/") || strings.HasSuffix(name, `\`) {
			return // no file of a zip has such a name
		}
		s, err := loadText(string(packZip(t, contents{"pods/shop/crash/pod.yaml": pod, name: content})))
		if err != nil {
			return
		}
		for _, d := range lifecycle.DiagnoseAll(s.Pods(), s) {
			if len(d.Findings) == 0 {
				t.Fatalf("got %+v", d)
			}
		}
	})
}
