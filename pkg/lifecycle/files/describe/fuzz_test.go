package describe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("../testdata/*.describe.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	for _, age := range []string{"<unknown>", "300y"} {
		f.Add("Name: a\nNamespace: b\nContainers:\n  c:\nEvents:\n" + strings.Repeat("  Normal  Pulling  "+age+"  kubelet  x\n", 2))
	}
	f.Fuzz(func(t *testing.T, text string) {
		out, err := Parse(text)
		if err != nil {
			return
		}
		now := out.Earliest()
		for _, described := range out.At(now) {
			for _, e := range described.Events {
				if e.InvolvedObject.Name != described.Pod.Name || e.LastTimestamp.Unix() > now.Unix() {
					t.Errorf("at %v, pod %q has the event %+v", now, described.Pod.Name, e)
				}
			}
		}
	})
}
