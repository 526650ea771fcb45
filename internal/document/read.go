// Package document streams the YAML and JSON files that people have as JSON objects, whatever their
// encoding, and refuses those that are ambiguous or oversized.
package document

import (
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
	// maxObjectSize bounds what has to be in memory at once.
	maxObjectSize = 32 << 20
	// maxAliasGrowth is how many bytes YAML aliases may add to one file.
	maxAliasGrowth = 16 << 20
)

var (
	// ErrFileTooLarge is the error for more than MaxFileSize bytes.
	ErrFileTooLarge   = fmt.Errorf("larger than the limit of %d MiB; split it", MaxFileSize>>20)
	errObjectTooLarge = fmt.Errorf("one object, or a YAML List that has anchors or braces around its items, "+
		"is larger than the limit of %d MiB", maxObjectSize>>20)
	errNotText = errors.New("not text: it holds NUL bytes; save it as UTF-8")
	errNotUTF8 = errors.New("not UTF-8; save the file as UTF-8")
)

// UTF8 decodes text that starts with a byte-order mark, such as the UTF-16 that
// PowerShell writes, and passes other text through.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// RepairedUTF8 is [UTF8] that turns stray bytes into U+FFFD, for text that is only read and shown.
func RepairedUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Open opens a file, and refuses at once one that is too large. Its error starts with the path.
func Open(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, FileError(path, err)
	}
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		_ = file.Close()
		return nil, FileError(path, ErrFileTooLarge)
	}
	return file, nil
}

// ReadFile reads a small text file as UTF-8.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(Limit(UTF8(file), MaxFileSize, ErrFileTooLarge))
	return data, FileError(path, err)
}

// FileError starts an error with the name of its file, once. It passes nil through.
func FileError(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Limit returns a reader that fails with exceeded once r has given more than limit bytes.
func Limit(r io.Reader, limit int64, exceeded error) io.Reader { return &limited{r, limit, exceeded} }

type limited struct {
	io.Reader
	left     int64
	exceeded error
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return 0, l.exceeded
	}
	return n, err
}
