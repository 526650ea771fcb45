package programs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var errNoRelease = errors.New("no official release to download")

func (p Package) installWithConda(ctx context.Context, prefix string) error {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		installer, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
		for _, pkg := range p.Conda {
			args = append(args, pkg+"="+p.Version)
		}
		if output, err := exec.CommandContext(ctx, installer, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", name, err, strings.TrimSpace(string(output)))
		}
		return nil
	}
	return errors.New("conda-forge: none of micromamba, mamba and conda is on PATH")
}

func (p Package) download(ctx context.Context, prefix string) error {
	if p.ReleaseURL == "" {
		return errNoRelease
	}
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range p.Programs {
		if err := downloadVerified(ctx, p.ReleaseURL+"/"+name, filepath.Join(bin, name)); err != nil {
			return fmt.Errorf("official release: %w", err)
		}
	}
	return nil
}

// downloadVerified makes path executable only once its checksum has matched.
func downloadVerified(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := fetch(ctx, url+".sha256", &published); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(fetch(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has the checksum %s, not the published %.64s", url, got, want)
	}
	return os.Chmod(path, 0o755)
}

func fetch(ctx context.Context, url string, into io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	_, err = io.Copy(into, resp.Body)
	return err
}
