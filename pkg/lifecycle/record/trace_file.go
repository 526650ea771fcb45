package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// TraceFile is created at its first write, so that a trace that cannot start leaves an earlier one alone.
type TraceFile struct {
	path string
	file *os.File
}

// NewTraceFile refuses a path that holds anything but an earlier trace. A pipe or a device will do.
func NewTraceFile(path string) (*TraceFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, document.FileError(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name a file for the trace", path)
	case info.Mode().IsRegular() && info.Size() > 0:
		if err := checkIsTrace(path); err != nil {
			return nil, fmt.Errorf("will not overwrite %w; choose another file", document.FileError(path, err))
		}
	}
	return &TraceFile{path: path}, nil
}

func checkIsTrace(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(document.UTF8(file), 1<<20))
	if err != nil {
		return err
	}
	if !format.StartsTrace(start) {
		return errors.New("it is not a trace")
	}
	header, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	_, err = format.ParseHeader(header)
	return err
}

func (f *TraceFile) Write(p []byte) (int, error) {
	if f.file == nil {
		if err := f.create(); err != nil {
			return 0, err
		}
	}
	return f.file.Write(p)
}

func (f *TraceFile) create() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		_ = file.Chmod(fileMode) // for an earlier trace; some file systems have no modes
	}
	f.file = file
	return nil
}

// Close does nothing if nothing was written.
func (f *TraceFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
