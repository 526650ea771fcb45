package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// GoTool is a program built from a Go module. Its version is pinned by the
// module hack/tools/NAME, which keeps its dependencies out of ours.
type GoTool struct {
	Name string
	// Module holds the program; Main is its package, if that is not the module's root,
	// or "." for a main package of ours in hack/tools/NAME.
	Module, Main string
	// Files are files or directories of the module to keep beside the program,
	// under their base names.
	Files []string
}

// Path builds the program on first use.
func (t GoTool) Path(ctx context.Context) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	pins := filepath.Join(root, "hack", "tools", t.Name)
	goMod, err := os.ReadFile(filepath.Join(pins, "go.mod"))
	if err != nil {
		return "", err
	}
	var ownMain []byte
	if t.Main == "." {
		if ownMain, err = os.ReadFile(filepath.Join(pins, "main.go")); err != nil {
			return "", err
		}
	}
	key := sha256.Sum256(fmt.Append(append(goMod, ownMain...), t))
	dir, err := cached(fmt.Sprintf("%s-%x", t.Name, key[:4]), func(dir string) error { return t.build(ctx, pins, dir) })
	return filepath.Join(dir, t.Name), err
}

func (t GoTool) build(ctx context.Context, pins, dir string) error {
	main := t.Main
	if main != "." {
		main = strings.TrimSuffix(t.Module+"/"+t.Main, "/")
	}
	if _, err := runGo(ctx, pins, "build", "-ldflags=-s -w", "-o", filepath.Join(dir, t.Name), main); err != nil {
		return err
	}
	source, err := runGo(ctx, pins, "list", "-m", "-f", "{{.Dir}}", t.Module)
	if err != nil {
		return err
	}
	for _, file := range t.Files {
		if err := copyPath(filepath.Join(source, file), filepath.Join(dir, filepath.Base(file))); err != nil {
			return err
		}
	}
	return nil
}

func copyPath(from, to string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o644)
}

func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	// Without cgo, as the plugins are built, so that both share compiled packages.
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOGC=400")
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s in %s: %w\n%s", args[0], dir, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// RepositoryRoot is the checkout that holds the working directory.
func RepositoryRoot() (string, error) {
	dir, err := os.Getwd()
	for err == nil {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools")); err == nil {
			return dir, nil
		}
		if filepath.Dir(dir) == dir {
			return "", errors.New("run this from a checkout of kubectl-trio")
		}
		dir = filepath.Dir(dir)
	}
	return "", err
}
