package describe

import (
	"os"
	"path/filepath"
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
	f.Fuzz(func(t *testing.T, text string) {
		out, err := Parse(text)
		if err != nil {
			return
		}
		now := out.Earliest()
		for _, described := range out.At(now) {
			for _, e := range described.Events {
				if e.InvolvedObject.Name != described.Pod.Name || e.LastTimestamp.After(now) {
					t.Errorf("at %v, pod %q has the event %+v", now, described.Pod.Name, e)
				}
			}
		}
	})
}
