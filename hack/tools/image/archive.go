package main

import (
	"encoding/json"
	"errors"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// writeArchive writes an OCI layout as a tar file, with the manifest.json that "docker load" reads beside its index.
func writeArchive(file, fullName, tag string, image v1.Image) error {
	dir, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	oci, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"io.containerd.image.name": fullName, "org.opencontainers.image.ref.name": tag}
	if err := oci.AppendImage(image, layout.WithAnnotations(names)); err != nil {
		return err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	docker := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{fullName}}
	for _, layer := range manifest.Layers {
		docker.Layers = append(docker.Layers, blob(layer))
	}
	dockerManifest, err := json.Marshal(tarball.Manifest{docker})
	if err != nil {
		return err
	}

	digest, err := image.Digest()
	if err != nil {
		return err
	}
	entries := []entry{{name: "manifest.json", mode: 0o644, data: dockerManifest}}
	for _, name := range append([]string{"oci-layout", "index.json", blob(v1.Descriptor{Digest: digest}), docker.Config}, docker.Layers...) {
		data, err := os.ReadFile(path.Join(dir, name))
		if err != nil {
			return err
		}
		entries = append(entries, entry{name: name, mode: 0o644, data: data})
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(out, entries), out.Close())
}

func blob(d v1.Descriptor) string {
	return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex)
}
