package containerd

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// ImageConfig is the part of an OCI image's configuration that tests vary.
type ImageConfig struct {
	User       string   `json:",omitempty"`
	Env        []string `json:",omitempty"`
	Entrypoint []string `json:",omitempty"`
	Cmd        []string `json:",omitempty"`
	WorkingDir string   `json:",omitempty"`
}

// Image is an OCI image held in memory.
type Image struct {
	manifest descriptor
	blobs    map[string][]byte // by digest
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int               `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// BuildBusybox builds an image from the machine's static busybox, with every applet in /bin.
func BuildBusybox(t testing.TB, config ImageConfig) *Image {
	t.Helper()
	config.Env = append([]string{"PATH=/bin"}, config.Env...)
	return build(t, busyboxLayer(t), config)
}

// BuildProgram builds an image that holds nothing but a static program, and runs it.
func BuildProgram(t testing.TB, path string) *Image {
	t.Helper()
	binary, err := os.ReadFile(path)
	must(t, err)
	return build(t, writeTar(t, []tarEntry{file("program", 0o755, binary)}), ImageConfig{Entrypoint: []string{"/program"}})
}

func build(t testing.TB, files []byte, config ImageConfig) *Image {
	t.Helper()
	image := &Image{blobs: map[string][]byte{}}
	layer := image.add("application/vnd.oci.image.layer.v1.tar", files)
	configBlob := image.add("application/vnd.oci.image.config.v1+json", marshal(t, map[string]any{
		"architecture": runtime.GOARCH,
		"os":           "linux",
		"config":       config,
		"rootfs":       map[string]any{"type": "layers", "diff_ids": []string{layer.Digest}},
	}))
	image.manifest = image.add(manifestType, marshal(t, map[string]any{
		"schemaVersion": 2,
		"mediaType":     manifestType,
		"config":        configBlob,
		"layers":        []descriptor{layer},
	}))
	return image
}

func (i *Image) add(mediaType string, blob []byte) descriptor {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
	i.blobs[digest] = blob
	return descriptor{MediaType: mediaType, Digest: digest, Size: len(blob)}
}

// archive returns the image as a tar file in the OCI layout.
func (i *Image) archive(t testing.TB, name string) []byte {
	t.Helper()
	manifest := i.manifest
	manifest.Annotations = map[string]string{"io.containerd.image.name": name}
	entries := []tarEntry{
		file("oci-layout", 0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`)),
		file("index.json", 0o644, marshal(t, map[string]any{"schemaVersion": 2, "manifests": []descriptor{manifest}})),
	}
	for _, digest := range slices.Sorted(maps.Keys(i.blobs)) {
		entries = append(entries, file("blobs/"+strings.Replace(digest, ":", "/", 1), 0o644, i.blobs[digest]))
	}
	return writeTar(t, entries)
}

func busyboxLayer(t testing.TB) []byte {
	t.Helper()
	path := findProgram(t, "busybox", "busybox-static")
	binary, err := os.ReadFile(path)
	must(t, err)
	program, err := elf.NewFile(bytes.NewReader(binary))
	must(t, err)
	if program.Section(".interp") != nil {
		t.Fatalf("%s is linked dynamically: install the Debian package busybox-static", path)
	}
	applets, err := exec.Command(path, "--list").Output()
	must(t, err)

	entries := []tarEntry{
		directory("bin", 0o755), directory("etc", 0o755), directory("tmp", 0o1777),
		file("bin/busybox", 0o755, binary),
		file("etc/passwd", 0o644, []byte("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")),
		file("etc/group", 0o644, []byte("root:x:0:\nnogroup:x:65534:\n")),
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			entries = append(entries, tarEntry{header: tar.Header{
				Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox", Mode: 0o777,
			}})
		}
	}
	return writeTar(t, entries)
}

type tarEntry struct {
	header  tar.Header
	content []byte
}

func file(name string, mode int64, content []byte) tarEntry {
	return tarEntry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content}
}

func directory(name string, mode int64) tarEntry {
	return tarEntry{header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode}}
}

func writeTar(t testing.TB, entries []tarEntry) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, entry := range entries {
		must(t, w.WriteHeader(&entry.header))
		_, err := w.Write(entry.content)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func marshal(t testing.TB, document map[string]any) []byte {
	t.Helper()
	encoded, err := json.Marshal(document)
	must(t, err)
	return encoded
}
