// Package document turns the YAML and JSON files that people have into JSON,
// whatever their encoding, and refuses those that are ambiguous or oversized.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on what is read. They are far above real use.
const (
	MaxFileSize = 1 << 30
	MaxDepth    = 200
	// maxAliasGrowth is how many bytes YAML aliases may add to one document.
	maxAliasGrowth = 16 << 20
)

// UTF8 decodes text that starts with a byte-order mark, such as the UTF-16 that
// PowerShell writes, and passes other text through.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile reads a text file as UTF-8.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, tooLarge(path)
	}
	return ReadAll(path, file)
}

// ReadAll reads text as UTF-8. Errors call it name.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(UTF8(r), MaxFileSize+1))
	switch {
	case err != nil:
		return nil, fileError(name, err)
	case len(data) > MaxFileSize:
		return nil, tooLarge(name)
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s: not text: it holds NUL bytes; save it as UTF-8", name)
	}
	return data, nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB; split it", name, MaxFileSize>>20)
}

func fileError(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
