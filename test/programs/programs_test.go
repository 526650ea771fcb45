package programs

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const script = "#!/bin/sh\necho widget v1.2.9\n"

// isolated is a package with an empty cache and PATH, whose release is served locally.
func isolated(t *testing.T, served string) (Package, *httptest.Server) {
	t.Setenv(CacheEnv, t.TempDir())
	t.Setenv(BinDirEnv, "")
	t.Setenv("PATH", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(script)))
			return
		}
		_, _ = fmt.Fprint(w, served)
	}))
	t.Cleanup(server.Close)
	pkg := Conda("widget", "1.2.3")
	pkg.ReleaseURL = server.URL
	return pkg, server
}

func install(t *testing.T, dir, content string) string {
	t.Helper()
	path := filepath.Join(dir, "widget")
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReleaseIsDownloadedOnce(t *testing.T) {
	pkg, server := isolated(t, script)
	first, err := pkg.Path(t.Context())
	if content, _ := os.ReadFile(first); err != nil || string(content) != script {
		t.Fatalf("downloaded %q, %v", content, err)
	}
	server.Close()
	if again, err := pkg.Path(t.Context()); err != nil || again != first {
		t.Errorf("second look gave %q, %v; want the cached %q", again, err, first)
	}
}

func TestTamperedReleaseIsRefusedAndTheErrorSaysWhatToInstall(t *testing.T) {
	pkg, _ := isolated(t, script+"tampered")
	_, err := pkg.Path(t.Context())
	for _, want := range []string{"not the published", "Install micromamba", "widget (version 1.2.3)", BinDirEnv} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(os.Getenv(CacheEnv), "*", "bin", "*")); len(left) > 0 {
		t.Errorf("left in the cache: %v", left)
	}
}

func TestSearchOrder(t *testing.T) {
	pkg, _ := isolated(t, script)
	otherVersion := install(t, os.Getenv("PATH"), "#!/bin/sh\necho widget v2.0.0\n")
	if got, err := pkg.Path(t.Context()); err != nil || got == otherVersion {
		t.Errorf("with another version on PATH: %q, %v", got, err)
	}
	onPath := install(t, os.Getenv("PATH"), script)
	if got, _ := pkg.Path(t.Context()); got != onPath {
		t.Errorf("got %q, want the one on PATH", got)
	}
	t.Setenv(BinDirEnv, t.TempDir())
	named := install(t, os.Getenv(BinDirEnv), "")
	if got, _ := pkg.Path(t.Context()); got != named {
		t.Errorf("got %q, want the one in %s", got, BinDirEnv)
	}
}
