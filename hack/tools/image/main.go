// Command image packs the plugins into an OCI image archive, without a container engine or a base image.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

type options struct {
	name, arch, version, license, binaries, out string
}

func main() {
	var o options
	flag.StringVar(&o.name, "name", "", "the image's name and tag")
	flag.StringVar(&o.arch, "arch", "", "the architecture that the binaries were built for")
	flag.StringVar(&o.version, "version", "", "the version to label the image with")
	flag.StringVar(&o.license, "license", "", "the licence file")
	flag.StringVar(&o.binaries, "binaries", "", "the directory of static Linux binaries")
	flag.StringVar(&o.out, "out", "", "the archive to write")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.arch == "" || o.binaries == "" || o.out == "" {
		return errors.New("-arch, -binaries and -out are required; run make image")
	}
	tag, err := name.NewTag(o.name)
	if err != nil {
		return fmt.Errorf("IMAGE must be a name with a tag, such as registry.example.com/kubectl-trio:v1: %w", err)
	}
	image, err := build(o)
	if err != nil {
		return err
	}
	if err := writeArchive(o.out, runtimeName(tag), tag.TagStr(), image); err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("wrote %s: %s (linux/%s, %s)\n", o.out, o.name, o.arch, digest)
	return nil
}

func build(o options) (v1.Image, error) {
	layer, err := rootFS(o.binaries, o.license)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: o.arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// A number, because a kubelet cannot check runAsNonRoot against a name.
			User:       fmt.Sprintf("%d:%d", nonRoot, nonRoot),
			Env:        []string{"PATH=/" + binDir, "HOME=/" + homeDir},
			WorkingDir: "/" + homeDir,
			Cmd:        []string{"kubectl-vk", "--help"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "kubectl-trio",
				"org.opencontainers.image.version":  o.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// runtimeName spells a tag as a kubelet asks its runtime for it, so that an imported image is found.
func runtimeName(tag name.Tag) string {
	registry := tag.RegistryStr()
	if registry == name.DefaultRegistry {
		registry = "docker.io"
	}
	return registry + "/" + tag.RepositoryStr() + ":" + tag.TagStr()
}
