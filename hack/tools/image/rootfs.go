package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	nonRoot = 65532
	binDir  = "usr/local/bin"
	homeDir = "home/nonroot"
)

// An entry is a file, or a directory if its name ends in a slash.
type entry struct {
	name  string
	mode  int64
	owner int
	data  []byte
}

// rootFS is the image's only layer.
func rootFS(binaries, license string) (v1.Layer, error) {
	licenseText, err := os.ReadFile(license)
	if err != nil {
		return nil, err
	}
	entries := []entry{
		{name: "LICENSE", mode: 0o644, data: licenseText},
		{name: "etc/", mode: 0o755},
		{name: "etc/passwd", mode: 0o644, data: fmt.Appendf(nil, "nonroot:x:%d:%d::/%s:/sbin/nologin\n", nonRoot, nonRoot, homeDir)},
		{name: "etc/group", mode: 0o644, data: fmt.Appendf(nil, "nonroot:x:%d:\n", nonRoot)},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: certificates()},
		{name: "home/", mode: 0o755},
		{name: homeDir + "/", mode: 0o700, owner: nonRoot},
		{name: "tmp/", mode: 0o1777},
		{name: "usr/", mode: 0o755},
		{name: "usr/local/", mode: 0o755},
		{name: binDir + "/", mode: 0o755},
	}
	programs, err := os.ReadDir(binaries)
	if err != nil {
		return nil, err
	}
	for _, program := range programs {
		data, err := os.ReadFile(filepath.Join(binaries, program.Name()))
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{name: binDir + "/" + program.Name(), mode: 0o755, data: data})
	}

	var layer bytes.Buffer
	if err := writeTar(&layer, entries); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// certificates is Mozilla's root store. The build machine's own could carry private roots into the image.
func certificates() []byte {
	var all []byte
	for root := range bundle.Roots() {
		// PEM cannot express a distrust date, so such roots are left out rather than trusted in full.
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}

// writeTar records no times, so the same inputs give the same digest.
func writeTar(w io.Writer, entries []entry) error {
	archive := tar.NewWriter(w)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(e.data))}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
