// Package programs finds the programs that tests and the demo run, installing
// them into a cache if need be. It is never linked into a plugin.
package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// The environment variables that steer the search.
const (
	// BinDirEnv names a directory whose programs are used whatever their version.
	BinDirEnv = "KUBECTL_TRIO_BIN_DIR"
	// CacheEnv moves the cache.
	CacheEnv = "KUBECTL_TRIO_CACHE"
	// KubernetesVersionEnv chooses another Kubernetes version, such as 1.30.3.
	KubernetesVersionEnv = "KUBECTL_TRIO_KUBERNETES_VERSION"
)

// Package is a set of programs that are installed together.
type Package struct {
	Name, Version string
	// Programs are its executables. The first must answer --version.
	Programs []string
	// Scripts stand in for Programs in a package that has none. They are relative to its prefix.
	Scripts []string
	// Conda lists the conda-forge packages that hold them.
	Conda []string
	// ReleaseURL, if set, is the directory of the official binaries, each with a .sha256 beside it.
	ReleaseURL string
}

// Conda is one program from the conda-forge package of the same name.
func Conda(name, version string) Package {
	return Package{Name: name, Version: version, Programs: []string{name}, Conda: []string{name}}
}

// Paths maps the name of a program to its executable.
type Paths map[string]string

// Find looks in the directory named by BinDirEnv, on PATH and in the cache, and
// otherwise installs from conda-forge or the official release.
func (p Package) Find(ctx context.Context) (Paths, error) {
	if dir := os.Getenv(BinDirEnv); dir != "" {
		if paths := p.in(dir); paths != nil {
			return paths, nil
		}
	}
	if paths := p.onPath(ctx); paths != nil {
		return paths, nil
	}

	var failures []error
	prefix, err := cached(p.Name+"-"+p.Version, func(prefix string) error {
		for _, install := range []func(context.Context, string) error{p.installWithConda, p.download} {
			err := install(ctx, prefix)
			if err == nil && p.in(filepath.Join(prefix, "bin")) == nil {
				err = errors.New("the installation lacks some of the programs")
			}
			if err == nil || ctx.Err() != nil {
				return err
			}
			if !errors.Is(err, errNoRelease) {
				failures = append(failures, err)
			}
			if err := os.RemoveAll(prefix); err != nil {
				return err
			}
		}
		return fmt.Errorf("%s %s is not installed, and installing it failed:\n%w\nInstall micromamba and try again, or put %s (version %s) on PATH or in a directory named by %s",
			p.Name, p.Version, errors.Join(failures...), strings.Join(slices.Concat(p.Programs, p.Scripts), ", "), p.Version, BinDirEnv)
	})
	if err != nil {
		return nil, err
	}
	if paths := p.in(filepath.Join(prefix, "bin")); paths != nil {
		return paths, nil
	}
	return nil, fmt.Errorf("%s is damaged; remove it and try again", prefix)
}

// Path is Find for the package's first program or script.
func (p Package) Path(ctx context.Context) (string, error) {
	paths, err := p.Find(ctx)
	return paths[slices.Concat(p.Programs, p.Scripts)[0]], err
}

func (p Package) in(dir string) Paths {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	paths := p.locate(func(name string) string { return filepath.Join(dir, name) })
	for _, script := range p.Scripts {
		path := filepath.Join(dir, "..", script)
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		paths[script] = path
	}
	return paths
}

func (p Package) locate(candidate func(name string) string) Paths {
	paths := Paths{}
	for _, name := range p.Programs {
		path, err := exec.LookPath(candidate(name))
		if err != nil {
			return nil
		}
		paths[name] = path
	}
	return paths
}

// onPath accepts any patch release of the wanted version.
func (p Package) onPath(ctx context.Context) Paths {
	if len(p.Programs) == 0 {
		return p.in("/usr/bin")
	}
	paths := p.locate(func(name string) string { return name })
	if paths == nil {
		return nil
	}
	reported, _ := exec.CommandContext(ctx, paths[p.Programs[0]], "--version").Output()
	if minor := p.Version[:strings.LastIndex(p.Version, ".")+1]; !strings.Contains(string(reported), minor) {
		return nil
	}
	return paths
}

// cached returns a directory of the cache, which fill makes unless an earlier
// call finished doing so. Concurrent processes take turns.
func cached(name string, fill func(dir string) error) (string, error) {
	userCache, err := os.UserCacheDir()
	if err != nil && os.Getenv(CacheEnv) == "" {
		return "", fmt.Errorf("%w; set %s", err, CacheEnv)
	}
	root, err := filepath.Abs(cmp.Or(os.Getenv(CacheEnv), filepath.Join(userCache, "kubectl-trio")))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "installing %s into %s (first use only)\n", name, root)
	began := time.Now()
	if err := fill(dir); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "installed %s in %s\n", name, time.Since(began).Round(time.Second))
	return dir, os.WriteFile(complete, nil, 0o644)
}
