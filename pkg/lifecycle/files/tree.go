package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
)

// The limits on an archive, which is never unpacked to disk.
const (
	maxUnpacked = 16 << 30
	maxEntries  = 1_000_000
	// maxBuffered bounds an archive that is not a file, since it has to be read more than once.
	maxBuffered = 512 << 20
)

var (
	errUnpacked = fmt.Errorf("unpacks to more than the limit of %d GiB", maxUnpacked>>30)
	errEntries  = fmt.Errorf("holds more than the limit of %d files", maxEntries)
	errBuffered = fmt.Errorf("an archive on standard input or inside another has a limit of %d MiB; give it as a file",
		maxBuffered>>20)
)

// tree is a directory or an archive. It can be walked more than once.
type tree struct {
	name string
	// walk visits the files in no particular order.
	walk func(visit func(entry) error) error
}

// entry is a file of a tree. It can be opened only during its visit.
type entry struct {
	// path is relative, with slashes.
	path string
	size int64
	// link is set for a symbolic link to a file, which may lie outside the tree.
	link bool
	open func() (io.ReadCloser, error)
}

func (t tree) nameOf(file string) string { return filepath.Join(t.name, filepath.FromSlash(file)) }

func (t tree) readEntry(e entry, read func(name string, r io.Reader) error) error {
	r, err := e.open()
	if err != nil {
		return document.FileError(t.nameOf(e.path), err)
	}
	defer func() { _ = r.Close() }()
	return read(t.nameOf(e.path), r)
}

func directory(dir string) tree {
	files := os.DirFS(dir)
	return tree{dir, func(visit func(entry) error) error {
		return fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return document.FileError(filepath.Join(dir, name), err)
			// A mounted ConfigMap repeats its files in hidden directories.
			case d.IsDir() && name != "." && (strings.HasPrefix(d.Name(), ".") || d.Name() == "__MACOSX"):
				return fs.SkipDir
			case d.IsDir(), strings.HasPrefix(d.Name(), "._"):
				return nil
			}
			e := entry{path: name, link: !d.Type().IsRegular()}
			e.open = func() (io.ReadCloser, error) { return files.Open(name) }
			// A broken link fails when it is opened, if it ever is.
			if info, err := fs.Stat(files, name); err == nil {
				if !info.Mode().IsRegular() {
					return nil
				}
				e.size = info.Size()
			}
			return visit(e)
		})
	}}
}

type packing int

const (
	plain packing = iota
	gzipped
	tarred
	tarredAndGzipped
	zipped
)

func packingOf(r *bufio.Reader) packing {
	const magicAt, magic = 257, "ustar"
	isTar := func(start []byte) bool {
		return len(start) > magicAt && bytes.HasPrefix(start[magicAt:], []byte(magic)) && bytes.IndexByte(start[:magicAt], 0) >= 0
	}
	start, _ := r.Peek(r.Size())
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		return zipped
	case isTar(start):
		return tarred
	case !bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return plain
	}
	header := make([]byte, magicAt+len(magic))
	if inner, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		_, _ = io.ReadFull(inner, header) // what is too short is no tar
	}
	if isTar(header) {
		return tarredAndGzipped
	}
	return gzipped
}

func gunzip(r io.Reader) (io.Reader, error) {
	inner, err := gzip.NewReader(r)
	if err != nil {
		return nil, damaged(err)
	}
	return document.Limit(inner, maxUnpacked, errUnpacked), nil
}

func damaged(err error) error {
	if errors.Is(err, errUnpacked) {
		return err
	}
	return fmt.Errorf("the archive is damaged or cut short: %w", err)
}

// openArchive takes the source twice: as it was given, and behind the buffer that has read from it.
func openArchive(name string, pack packing, source io.Reader, buffered io.Reader) (tree, error) {
	content, _ := source.(io.ReaderAt)
	size := sizeOf(source)
	if size == 0 {
		data, err := io.ReadAll(document.Limit(buffered, maxBuffered, errBuffered))
		if err != nil {
			return tree{}, err
		}
		content, size = bytes.NewReader(data), int64(len(data))
	}
	if pack == zipped {
		return zipArchive(name, content, size)
	}
	return tree{name, func(visit func(entry) error) (err error) {
		var r io.Reader = io.NewSectionReader(content, 0, size)
		if pack == tarredAndGzipped {
			if r, err = gunzip(bufio.NewReaderSize(r, 64<<10)); err != nil {
				return document.FileError(name, err)
			}
		}
		return walkTar(name, r, visit)
	}}, nil
}

func walkTar(name string, r io.Reader, visit func(entry) error) error {
	archive := tar.NewReader(r)
	var unpacked int64
	for count := 0; count <= maxEntries; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only the end of a gzip stream shows whether it is whole.
			if _, err = io.Copy(io.Discard, r); err == nil {
				return nil
			}
		}
		if err != nil {
			return document.FileError(name, damaged(err))
		}
		unpacked += min(header.Size, maxUnpacked+1)
		if unpacked > maxUnpacked {
			return document.FileError(name, errUnpacked)
		}
		if file, ok := entryPath(header.Name); ok && header.Typeflag == tar.TypeReg {
			open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
			if err := visit(entry{path: file, size: header.Size, open: open}); err != nil {
				return err
			}
		}
	}
	return document.FileError(name, errEntries)
}

func zipArchive(name string, content io.ReaderAt, size int64) (tree, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return tree{}, damaged(err)
	}
	if len(archive.File) > maxEntries {
		return tree{}, errEntries
	}
	// The reader fails on a file that is larger than it says.
	var unpacked uint64
	for _, file := range archive.File {
		unpacked += min(file.UncompressedSize64, maxUnpacked+1)
		const encrypted = 1
		switch {
		case unpacked > maxUnpacked:
			return tree{}, errUnpacked
		case file.Flags&encrypted != 0:
			return tree{}, errors.New("the archive has a password; unpack it first")
		}
	}
	return tree{name, func(visit func(entry) error) error {
		for _, f := range archive.File {
			if file, ok := entryPath(f.Name); ok && f.Mode().IsRegular() {
				if err := visit(entry{path: file, size: int64(f.UncompressedSize64), open: f.Open}); err != nil {
					return err
				}
			}
		}
		return nil
	}}, nil
}

// entryPath undoes the habits of archivers, and is false for the files that macOS adds.
func entryPath(name string) (string, bool) {
	file := path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	return file[1:], !strings.Contains(file, "/._") && !strings.Contains(file, "/__MACOSX/") && !strings.Contains(file, "/.git/")
}
