package client_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// BenchmarkParseManifests shows whether cost grows linearly: the rate should not fall with size.
func BenchmarkParseManifests(b *testing.B) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-%d", "labels": {"app": "web"}}, ` +
		`"spec": {"containers": [{"name": "main", "image": "example.com/web:1", "args": ["--listen", ":8080"]}]}}`
	for _, shape := range []struct{ name, head, item, tail string }{
		{"json-stream", "", pod + "\n", ""},
		{"json-list", `{"apiVersion": "v1", "kind": "List", "items": [` + fmt.Sprintf(pod, 0), ",\n" + pod, "]}"},
		{"yaml-documents", "", "---\n" + pod + "\n", ""},
		{"yaml-list", "apiVersion: v1\nkind: List\nitems:\n", "- " + pod + "\n", ""},
		{"yaml-aliases", "apiVersion: &version v1\nkind: List\nitems:\n", "- {apiVersion: *version, kind: Pod, metadata: {name: web-%d}}\n", ""},
	} {
		for _, mebibytes := range []int{1, 16} {
			b.Run(fmt.Sprintf("%s/%dMiB", shape.name, mebibytes), func(b *testing.B) {
				text := bytes.NewBufferString(shape.head)
				for i := 1; text.Len() < mebibytes<<20; i++ {
					fmt.Fprintf(text, shape.item, i)
				}
				text.WriteString(shape.tail)
				b.SetBytes(int64(text.Len()))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := client.ParseManifests("pods", text.Bytes()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
