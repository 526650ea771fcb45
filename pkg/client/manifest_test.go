package client_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	plainYAML = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  script: |\n    é\n    ---\n"
	plainJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"script":"é\n---\n"}}`
)

func read(text string) ([]client.Manifest, error) {
	return client.ReadManifests(client.ManifestOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func TestEveryFormOfAManifestReadsTheSame(t *testing.T) {
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	crlf := strings.ReplaceAll(plainYAML, "\n", "\r\n")
	want, err := read(plainYAML)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":            "---\r\n" + crlf,
		"byte-order mark": "\ufeff" + plainYAML,
		"CR":              strings.ReplaceAll("# a comment\n---\n"+plainYAML, "\n", "\r"),
		"PowerShell":      utf16(unicode.LittleEndian, crlf),
		"UTF-16BE JSON":   utf16(unicode.BigEndian, plainJSON),
		"empty documents": "# only a comment\n---\n--- # why\n" + plainYAML + "...\n---\n\n",
		"directive":       "%YAML 1.1\n---\n" + plainYAML,
		"JSON":            plainJSON,
		"JSON with marks": plainJSON + "\n---\n",
		"flow style":      `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {script: "é\n---\n"}}`,
		"merge":           strings.Replace(plainYAML, "  name: a", "  <<: [&base {name: b}, *base]\n  name: a", 1),
		"List":            `{"apiVersion":"v1","kind":"List","items":[` + plainJSON + `]}`,
		"typed List":      `{"apiVersion":"v1","kind":"ConfigMapList","items":[{"metadata":{"name":"a"},"data":{"script":"é\n---\n"}}]}`,
		"array":           "[" + plainJSON + "]",
	} {
		got, err := read(text)
		if err != nil || len(got) != 1 {
			t.Errorf("%s: %d objects, %v", name, len(got), err)
		} else if diff := cmp.Diff(want[0].Object, got[0].Object); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func aliasBomb() string {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return bomb
}

func TestBrokenManifestsNameThePlace(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"empty":             {"# nothing\n", "standard input: holds no Kubernetes objects"},
		"tab":               {plainYAML + "---\nmetadata:\n\tname: a\n", "line 11: indented with a tab"},
		"duplicate":         {plainYAML + "---\nkind: A\nkind: B\n", `line 11: duplicate key "kind"`},
		"aliased duplicate": {"a: &x 1\nb: *x\nb: 2\n", `line 3: duplicate key "b"`},
		"JSON duplicate":    {`{"apiVersion":"v1","kind":"A","kind":"B"}`, `duplicate field "kind"`},
		"JSON syntax":       {plainJSON + "\n{\n\"a\" 1}", "line 3: invalid character"},
		"JSON cut short":    {plainJSON + "\n" + plainJSON[:40], "line 2: the JSON ends early"},
		"no kind":           {plainYAML + "---\napiVersion: v1\n", `standard input:10: not a Kubernetes object: it has no "kind"`},
		"prose":             {"hello", "not a Kubernetes object"},
		"binary":            {"a\x00b", "not text"},
		"alias bomb":        {aliasBomb(), "aliases expand to more than the limit"},
		"wide alias bomb":   {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "aliases expand"},
		"nesting":           {strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001), "line 1: exceeded max depth"},
		"Windows-1252":      {strings.Replace(plainJSON, "é", "\xe9", 1), "line 1: not UTF-8"},
		"appended":          {plainYAML + plainYAML, `line 9: duplicate key "apiVersion"; two objects need a line of "---"`},
	} {
		if _, err := read(test.text); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", name, err, test.want)
		}
	}
}

func TestDecodeNamesAMisspeltField(t *testing.T) {
	manifests, _ := read(strings.Replace(plainYAML, "name:", "naem:", 1))
	if err := manifests[0].Decode(&corev1.ConfigMap{}); err == nil || err.Error() != `standard input: unknown field "metadata.naem"` {
		t.Errorf("got %v", err)
	}
}

func TestDirectories(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "b.JSON", "notes.txt", "sub/c.yml", "..data/a.yaml"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(plainJSON), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool]int{false: 2, true: 3} {
		if got, err := client.ReadManifests(client.ManifestOptions{Paths: []string{dir}, Recursive: recursive}); len(got) != want {
			t.Errorf("recursive=%t: %d objects, %v; want %d", recursive, len(got), err, want)
		}
	}
}

func FuzzParseManifests(f *testing.F) {
	for _, seed := range []string{plainYAML, plainJSON, aliasBomb(), "%YAML 1.1\n--- {a: &a [*a]}\n..."} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		manifests, err := client.ParseManifests("file", text)
		if err != nil && !strings.HasPrefix(err.Error(), "file") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, manifest := range manifests {
			if manifest.Object.GetKind() == "" {
				t.Errorf("an object without a kind: %v", manifest.Object)
			}
		}
	})
}
