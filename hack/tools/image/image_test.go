package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestArchive(t *testing.T) {
	binaries := t.TempDir()
	must(t, os.WriteFile(filepath.Join(binaries, "kubectl-vk"), []byte("program"), 0o600))
	o := options{name: "trio:1", arch: "arm64", license: "../../../LICENSE", binaries: binaries, out: filepath.Join(t.TempDir(), "image.tar")}
	must(t, run(o))

	image, err := tarball.ImageFromPath(o.out, nil)
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	if config.Config.User != "65532:65532" || config.Architecture != "arm64" {
		t.Errorf("user %q on %s", config.Config.User, config.Architecture)
	}
	var hasProgram, hasRoots bool
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		data, err := io.ReadAll(files)
		must(t, err)
		switch header.Name {
		case "usr/local/bin/kubectl-vk":
			hasProgram = header.Mode == 0o755 && string(data) == "program"
		case "etc/ssl/certs/ca-certificates.crt":
			hasRoots = x509.NewCertPool().AppendCertsFromPEM(data)
		}
	}
	if !hasProgram || !hasRoots {
		t.Errorf("executable program: %t, CA certificates: %t", hasProgram, hasRoots)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
