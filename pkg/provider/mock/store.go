package mock

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

const storeVersion = 1

// store keeps one file for each attempt. A nil store keeps nothing.
type store struct {
	dir string
	// outage is the file whose presence takes the backend down.
	outage string
}

// storedAttempt is the content of one file.
type storedAttempt struct {
	record.Record
	Script   script    `json:"script"`
	StartAt  time.Time `json:"startAt"`
	StopAt   time.Time `json:"stopAt,omitzero"`
	StopCode int32     `json:"stopCode,omitempty"`
	EditedAt time.Time `json:"editedAt,omitzero"`
	Log      logState  `json:"log,omitzero"`
}

func newStore(root, owner string) *store {
	if root == "" {
		return nil
	}
	return &store{dir: filepath.Join(root, owner), outage: filepath.Join(root, "down")}
}

func (s *store) reachable() error {
	if s == nil {
		return nil
	}
	if _, err := os.Stat(s.outage); err == nil {
		return fmt.Errorf("the mock backend is down while %s exists", s.outage)
	}
	return nil
}

func (s *store) path(id provider.ID) string { return filepath.Join(s.dir, id.Hash()+".json") }

func (s *store) save(a *attempt) error {
	if s == nil {
		return nil
	}
	log := a.Log
	log.Earlier = slices.DeleteFunc(slices.Clone(log.Earlier), func(l logLine) bool { return l.typed })
	data, err := json.Marshal(storedAttempt{
		Record: record.Of(a.ID, storeVersion), Script: a.Script,
		StartAt: a.StartAt, StopAt: a.StopAt, StopCode: a.StopCode, EditedAt: a.EditedAt, Log: log,
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	// The rename keeps a kill from leaving half a file.
	partial := s.path(a.ID) + ".partial"
	if err := os.WriteFile(partial, append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(partial, s.path(a.ID))
}

func (s *store) remove(id provider.ID) error {
	if s == nil {
		return nil
	}
	if err := os.Remove(s.path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *store) load() ([]*attempt, error) {
	if s == nil {
		return nil, nil
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("stateDir: %w", err)
	}
	var attempts []*attempt
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		name := filepath.Join(s.dir, entry.Name())
		a, err := readRecord(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}

func readRecord(name string) (*attempt, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var r storedAttempt
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > storeVersion:
		return nil, fmt.Errorf("format version %d is newer than this plugin reads (%d); upgrade the plugin",
			r.Version, storeVersion)
	case err != nil || r.Version < 1:
		return nil, errors.New("not a container of the mock provider; remove the file")
	}
	return &attempt{
		ID: r.ID(), Script: r.Script, StartAt: r.StartAt, StopAt: r.StopAt, StopCode: r.StopCode, EditedAt: r.EditedAt,
		Log: r.Log,
	}, nil
}
