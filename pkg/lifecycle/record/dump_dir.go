package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// Evidence is for its owner only, since masking cannot know every secret.
const fileMode, dirMode = 0o600, 0o700

// dumpDir writes files below one directory, from any goroutine, and remembers the first failure.
type dumpDir struct {
	root *os.Root

	mu  sync.Mutex
	err error
}

// openDump marks the directory as unfinished, so that no failure leaves an earlier index in force.
func openDump(dir string) (*dumpDir, error) {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return nil, fmt.Errorf("cannot create the dump directory: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the dump directory: %w", err)
	}
	out := &dumpDir{root: root}
	data, err := root.ReadFile(format.IndexFile)
	if err == nil {
		_, err = format.ParseIndex(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		out.close()
		return nil, fmt.Errorf("will not overwrite %s: %w; choose another directory", filepath.Join(dir, format.IndexFile), err)
	}
	out.write(format.NextIndexFile, nil)
	if out.err != nil {
		out.close()
		return nil, fmt.Errorf("cannot write the dump in %s: %w", dir, out.err)
	}
	return out, nil
}

func (d *dumpDir) close() { _ = d.root.Close() }

func (d *dumpDir) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = cmp.Or(d.err, err)
}

func (d *dumpDir) write(name string, data []byte) {
	if err := d.root.MkdirAll(path.Dir(name), dirMode); err != nil {
		d.fail(err)
		return
	}
	file, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		d.fail(err)
		return
	}
	_ = file.Chmod(fileMode) // for a file of an earlier dump; some file systems have no modes
	_, err = file.Write(data)
	d.fail(cmp.Or(err, file.Close()))
}

func (d *dumpDir) writeJSON(name string, value any) {
	data, err := json.MarshalIndent(value, "", "  ")
	d.fail(err)
	d.write(name, append(data, '\n'))
}

func (d *dumpDir) finish(index *format.Index) error {
	d.writeJSON(format.NextIndexFile, index)
	if d.err != nil {
		return d.err
	}
	return d.root.Rename(format.NextIndexFile, format.IndexFile)
}
