package files_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

type contents = map[string]string

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

func gzipped(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must(t, err, w.Close())
	return out.Bytes()
}

// packTar writes the files in reverse, so that logs come before their pods and an index comes last.
func packTar(t testing.TB, tree contents) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(tree))) {
		must(t, w.WriteHeader(&tar.Header{Name: "./top/" + name, Size: int64(len(tree[name]))}))
		_, err := w.Write([]byte(tree[name]))
		must(t, err)
	}
	must(t, w.WriteHeader(&tar.Header{Name: "top/link.yaml", Typeflag: tar.TypeSymlink, Linkname: "elsewhere"}), w.Close())
	return gzipped(t, out.Bytes())
}

// packZip has the backslashes of PowerShell's archives, and the extra files of macOS's.
func packZip(t testing.TB, tree contents) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	add := func(name, content string) {
		file, err := w.Create(name)
		must(t, err)
		_, err = file.Write([]byte(content))
		must(t, err)
	}
	for name, content := range tree {
		add(strings.ReplaceAll(name, "/", `\`), content)
	}
	add("__MACOSX/._pods.yaml", "\x00\x05")
	must(t, w.Close())
	return out.Bytes()
}

var packers = map[string]func(testing.TB, contents) []byte{
	"tar.gz": packTar,
	"zip":    packZip,
	"nested": func(t testing.TB, tree contents) []byte {
		return packZip(t, contents{"a.tgz": string(packTar(t, tree))})
	},
}

// eachForm loads a tree as a directory, and as each kind of archive from a file and from standard input.
func eachForm(t *testing.T, tree contents, check func(*testing.T, *lifecycle.Snapshot, error)) {
	dir := t.TempDir()
	for name, content := range tree {
		path := filepath.Join(dir, "tree", name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	inputs := map[string]files.Options{"directory": {Paths: []string{filepath.Join(dir, "tree")}}}
	for name, pack := range packers {
		data := pack(t, tree)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		inputs[name] = files.Options{Paths: []string{filepath.Join(dir, name)}}
		inputs["piped "+name] = files.Options{Paths: []string{"-"}, Stdin: bytes.NewReader(data)}
	}
	for name, opts := range inputs {
		t.Run(name, func(t *testing.T) {
			s, err := files.Load(opts)
			check(t, s, err)
		})
	}
}

func releasedDump(t *testing.T) contents {
	tree := contents{}
	must(t, fs.WalkDir(os.DirFS("../testdata/dump-v1"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			tree[name] = scene.ReadFile(t, "../testdata/dump-v1/"+name)
		}
		return err
	}))
	return tree
}

func TestAPackedDumpReadsAsItsDirectoryDoes(t *testing.T) {
	want := scene.Summaries(scene.MustLoad(t, "../testdata/dump-v1"))
	tree := releasedDump(t)
	tree["pods/shop/stale/pod.yaml"] = "not: [listed"
	eachForm(t, tree, func(t *testing.T, s *lifecycle.Snapshot, err error) {
		must(t, err)
		if diff := gocmp.Diff(want, scene.Summaries(s)); diff != "" || s.Origin.Partial != "" {
			t.Error(diff, s.Origin.Partial)
		}
	})
}

func TestAPartialDumpIsRefusedOrFlagged(t *testing.T) {
	for want, spoil := range map[string]func(contents){
		"never finished":         func(tree contents) { tree["dump.json.new"] = "" },
		"pod.yaml is not a file": func(tree contents) { delete(tree, "pods/shop/crash/pod.yaml") },
		"this file is empty":     func(tree contents) { tree["pods/shop/crash/pod.yaml"] = "" },
		"not the index of a pod": func(tree contents) { tree["dump.json"] = tree["dump.json"][:200] },
		"there is no dump.json": func(tree contents) {
			maps.DeleteFunc(tree, func(name, _ string) bool { return strings.HasSuffix(name, ".json") })
		},
	} {
		tree := releasedDump(t)
		spoil(tree)
		s, err := loadText(string(packTar(t, tree)))
		if err == nil && !strings.Contains(s.Origin.Partial, want) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The layouts follow the source of kubectl, oc and troubleshoot.
func TestBundles(t *testing.T) {
	pod := saved(scene.New(t).Looping("Error", 1), "1")
	bare := pod.DeepCopy()
	bare.APIVersion, bare.Kind = "", ""
	list := func(kind string, items ...*corev1.Pod) any {
		return map[string]any{"apiVersion": "v1", "kind": kind, "items": items}
	}
	const log = "starting\nfatal: boom\n"
	for name, tree := range map[string]contents{
		"cluster-info": {
			"nodes.yaml": asYAML(list("NodeList")), "shop/pods.yaml": asYAML(list("PodList", bare)),
			"shop/replication-controllers.yaml": asYAML(list("ReplicationControllerList")), "shop/services.yaml": asYAML(list("ServiceList")),
			"shop/web/logs.txt": "==== START logs for container main of pod shop/web ====\n" + log + "==== END logs for container main of pod shop/web ====\n",
		},
		"must-gather": {
			"timestamp": "2026-03-01", "image/etcd_info/member_list.json": `{"members": []}`, "other-image/status.json": "[1]",
			"image/namespaces/shop/core/pods.yaml":                       "---\n" + asYAML(list("PodList", pod)),
			"image/namespaces/shop/core/services.yaml":                   "---\n" + asYAML(list("ServiceList")),
			"image/namespaces/shop/core/secrets.yaml":                    "data: {key: 7 bytes long}",
			"image/namespaces/shop/pods/web/web.yaml":                    asYAML(pod),
			"image/namespaces/shop/pods/web/main/main/logs/previous.log": log,
			"image/namespaces/shop/pods/web/main/main/logs/current.log":  "",
		},
		"troubleshoot": {
			"version.yaml": "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n", "analysis.json": `[{"name": "x"}]`,
			"cluster-info/cluster_version.json": `{"info": {}}`, "cluster-resources/groups.json": `[{"name": "apps"}]`,
			"cluster-resources/pods-errors.json": "null", "cluster-resources/limitranges/shop.json": `{"a": ***HIDDEN***}`,
			"cluster-resources/pods/shop.json": asJSON([]any{bare}), "cluster-resources/services/shop.json": asJSON(list("ServiceList")),
			"cluster-resources/pods/logs/shop/web/main-previous.log": log,
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachForm(t, tree, func(t *testing.T, s *lifecycle.Snapshot, err error) {
				must(t, err)
				if got := scene.Summaries(s); len(got) != 1 || !strings.HasSuffix(got["web"], "fatal: boom") || len(s.Missing) > 0 {
					t.Errorf("got %q, missing %q", got, s.Missing)
				}
				if !s.Absent(evidence.Key{Kind: evidence.ServiceKind, Namespace: "shop", Name: "db"}) {
					t.Error("the bundle has all Services, and so shows that one does not exist")
				}
			})
		})
	}
}

func TestABundleThatLacksPodsIsPartial(t *testing.T) {
	for _, spoiled := range []contents{
		{"cluster-resources/pods-errors.json": `{"shop": "forbidden"}`},
		{"cluster-resources/pods/shop.json": `{"items": [`},
	} {
		spoiled["cluster-resources/nodes.json"] = "[]"
		if s, err := loadText(string(packZip(t, spoiled))); err != nil || s.Origin.Partial == "" {
			t.Errorf("%v: %v", spoiled, err)
		}
	}
}

func TestDamagedAndOversizedArchives(t *testing.T) {
	whole := packTar(t, releasedDump(t))
	var claim bytes.Buffer
	must(t, tar.NewWriter(&claim).WriteHeader(&tar.Header{Name: "a.log", Size: 17 << 30}))
	for want, data := range map[string][]byte{
		"damaged or cut short: unexpected EOF": whole[:len(whole)-4],
		"damaged or cut short: zip":            packZip(t, releasedDump(t))[:999],
		"more than the limit of 16 GiB":        gzipped(t, claim.Bytes()),
		"unexpected EOF":                       gzipped(t, []byte(asYAML(saved(scene.New(t), ""))))[:100],
	} {
		if _, err := loadText(string(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
