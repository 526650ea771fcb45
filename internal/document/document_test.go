package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func objectsOf(text string) (objects []Object, err error) {
	err = Objects("file", strings.NewReader(text), func(obj Object) error {
		objects = append(objects, obj)
		return nil
	})
	return objects, err
}

var yamlSamples = []string{
	"a: [yes, 'no', on, Off, y, ~, null, '', true, 0755, 0x1f, 1_000, 1e3, 1.0, -.5, 1.10, 12:30, <<]",
	"at: 2026-03-01T12:00:00Z\nday: 2026-03-01\nbig: 9223372036854775807\nbinary: !!binary aGk=\ntext: !!str 1",
	"on: 1\n2: two\n'3': three",
	"base: &base {a: 1, b: 2}\nfirst: {<<: *base, a: 3}\nlast: {a: 3, <<: *base}\nboth: {<<: [{a: 4}, *base]}",
	"script: |\n  one\n  \ttwo\nfolded: >-\n  a\n  b\nescaped: \"\\x80\\u00e9\\\"\"",
}

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	for _, text := range yamlSamples {
		var got, want any
		documents, err := Split("file", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(documents[0].JSON, &got); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func longList(head, item, tail string, items int) string {
	var text strings.Builder
	text.WriteString(head)
	for i := range items {
		fmt.Fprintf(&text, item, i)
	}
	return text.String() + tail
}

func TestLongListsKeepEveryItemInOrder(t *testing.T) {
	const items = 4000
	for name, text := range map[string]string{
		"kubectl":    longList("apiVersion: v1\nitems:\n", "- apiVersion: v1\n  kind: Pod\n  n1: %d\n  script: |\n    - a &b\n\n", "kind: List\n", items),
		"typed":      longList("apiVersion: v1\nitems:\n", "- n1: %d\n  spec:\n    items:\n    - a\n    - b\n", "kind: PodList\n", items),
		"indented":   longList("kind: PodList\r\napiVersion: v1\r\nitems:\r\n", "# a pod\r\n  -\r\n    n1: %d\r\n    list:\r\n    - a\r\n", "", items),
		"anchors":    longList("apiVersion: &v v1\nkind: List\nitems:\n", "- {apiVersion: *v, kind: Pod, n1: %d}\n", "", items),
		"other list": longList("apiVersion: v1\nkind: PodList\nitems:\n", "- {n1: %d, padding: 0123456789}\n", longList("other:\n", "- other item %d\n", "", items), items),
		"JSON":       longList(`{"apiVersion": "v1", "items": [`, `{"n1": %d},`, `null], "kind": "PodList"}`, items),
	} {
		objects, err := objectsOf(text)
		if err != nil || len(objects) != items {
			t.Errorf("%s: %d objects, %v", name, len(objects), err)
		}
		for i, obj := range objects {
			var fields struct{ N1 int }
			if err := json.Unmarshal(obj.JSON, &fields); err != nil || fields.N1 != i || obj.Kind != "Pod" || obj.Item != i+1 {
				t.Fatalf("%s: object %d is %+v: %s", name, i, obj, obj.JSON)
			}
		}
	}
}

func TestErrorsDeepInAListNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		longList("items:\n", "- kind: Pod\n  number: %d\n", "- a: 1\n  a: 2\n", 9000):                             `file: line 18003: duplicate key "a"`,
		longList("items:\n", "- kind: Pod\n  number: %d\n", "- a: caf\xe9\n", 9000):                               "file: line 18002: not UTF-8",
		longList("{\"items\": [\n", "{\"kind\": \"%d\"},\n", "\n{\"a\" 1}]}", 9000):                               "file: line 9003: invalid character",
		longList("{\"items\": [\n", "{\"kind\": \"%d\"},\n", "{\"a\": \"\xe9\"}", 9000):                           "file: line 9002: not UTF-8",
		"{\"a\": 1}\n# Source: x\n---\na: b\nc: d: e\n":                                                           "file: line 5: mapping values",
		longList("", "---\na: &a "+strings.Repeat("x", 1<<16)+"\nb%d: ["+strings.Repeat("*a,", 100)+"]\n", "", 3): "aliases expand",
	} {
		if _, err := objectsOf(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestAnEndlessObjectIsRefused(t *testing.T) {
	for _, start := range []string{`{"a": "`, "a: "} {
		err := Objects("file", io.MultiReader(strings.NewReader(start), endless('x')), func(Object) error { return nil })
		if err == nil || !strings.Contains(err.Error(), "line 1: one object") {
			t.Errorf("%s: got %v", start, err)
		}
	}
}

func TestAValueOfTheWrongFormNamesItsField(t *testing.T) {
	for text, want := range map[string]string{
		`{"status": {"conditions": [{}, {"lastTransitionTime": "noon"}]}}`: `status.conditions[1].lastTransitionTime: "noon" is not a time like 2026-03-01T12:00:00Z`,
		`{"new": 1, "spec": {"overhead": {"cpu": "lots"}}}`:                "spec.overhead.cpu: quantities must match",
		`{"spec": {"containers": {}}}`:                                     "spec.containers",
		`{"spec": {"nodeName": "a", "nodeName": "b"}}`:                     `duplicate field "spec.nodeName"`,
	} {
		_, lenient := DecodeKnown([]byte(text), &corev1.Pod{})
		for _, err := range []error{lenient, Decode([]byte(text), &corev1.Pod{})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func FuzzObjects(f *testing.F) {
	for _, seed := range append(yamlSamples, `{"items": [{"kind": "A"}, [1]], "kind": "List"} {}`+"\n#\n--- a\r---\rb") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := objectsOf(text)
		if err != nil && !strings.HasPrefix(err.Error(), "file: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, obj := range objects {
			if !json.Valid(obj.JSON) {
				t.Errorf("not JSON: %s", obj.JSON)
			}
		}
	})
}

// BenchmarkYAML compares this package with one call of kubectl's converter. Run it with -cpu 1.
func BenchmarkYAML(b *testing.B) {
	const pod = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: web-%d\n    labels:\n      app: web\n  spec:\n" +
		"    containers:\n    - name: main\n      image: example.com/web:1\n      args:\n      - --listen=:8080\n"
	text := []byte(longList("apiVersion: v1\nitems:\n", pod, "kind: List\n", 10_000))
	for name, read := range map[string]func() error{
		"streamed": func() error { return Objects("file", bytes.NewReader(text), func(Object) error { return nil }) },
		"whole": func() error {
			_, err := yaml.YAMLToJSONStrict(text)
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
