package reap

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func FuzzArchive(f *testing.F) {
	stored, err := os.ReadFile("testdata/archive-v1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stored)
	f.Add([]byte(`{"formatVersion":1,"metadata":{"uid":"u"},"verdict":"Passed"}` + "\n" + `{"formatVer`))
	f.Fuzz(func(t *testing.T, content []byte) {
		index := archiveIndex{}
		torn, err := index.read("runs.jsonl", bytes.NewReader(content))
		switch {
		case err != nil && !strings.HasPrefix(err.Error(), "runs.jsonl:"):
			t.Errorf("the error does not name the file: %v", err)
		case err == nil && torn != (len(content) > 0 && !bytes.HasSuffix(content, []byte("\n"))):
			t.Errorf("torn is %t", torn)
		case len(index) > bytes.Count(content, []byte("\n"))+1:
			t.Errorf("more runs than lines: %v", index)
		}
	})
}
