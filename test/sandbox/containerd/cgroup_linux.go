package containerd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is a mounted cgroup hierarchy that this process belongs to.
type hierarchy struct {
	controllers string // empty for version 2
	mountPoint  string
	current     string // the directory of this process's cgroup
}

func hierarchies() ([]hierarchy, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []hierarchy
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			return nil, fmt.Errorf("unexpected line in /proc/self/cgroup: %q", line)
		}
		h := hierarchy{controllers: fields[1]}
		switch {
		case h.controllers != "":
			h.mountPoint = filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
		case onlyCgroup2():
			h.mountPoint = cgroupRoot
		default:
			h.mountPoint = filepath.Join(cgroupRoot, "unified")
		}
		h.current = filepath.Join(h.mountPoint, fields[2])
		if _, err := os.Stat(h.mountPoint); err == nil {
			found = append(found, h)
		}
	}
	return found, nil
}

func onlyCgroup2() bool {
	var stat unix.Statfs_t
	return unix.Statfs(cgroupRoot, &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
}

// testCgroups returns the directory of the tests' cgroup in each hierarchy.
func testCgroups(name string) ([]string, error) {
	if onlyCgroup2() {
		// The current cgroup holds processes, so version 2 lets it pass no controller down.
		return []string{filepath.Join(cgroupRoot, name)}, nil
	}
	all, err := hierarchies()
	var dirs []string
	for _, h := range all {
		dirs = append(dirs, filepath.Join(h.current, name))
	}
	return dirs, err
}

func createCgroups(dirs []string) error {
	for _, dir := range dirs {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if onlyCgroup2() {
			return passControllersDown(filepath.Dir(dir))
		}
		// A version 1 cpuset starts with no CPUs and accepts no process until it has some.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
			if err != nil {
				continue
			}
			if err := os.WriteFile(filepath.Join(dir, file), inherited, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// passControllersDown gives the children of a version 2 cgroup what limits and usage need. A
// runtime does this for itself, but from inside the tests' namespace it cannot reach this cgroup.
func passControllersDown(dir string) error {
	file := filepath.Join(dir, "cgroup.subtree_control")
	enabled, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for _, controller := range []string{"cpu", "memory", "pids"} {
		if slices.Contains(strings.Fields(string(enabled)), controller) {
			continue
		}
		if err := os.WriteFile(file, []byte("+"+controller), 0); err != nil {
			return fmt.Errorf("enabling the %s controller: %w; in a container, first move its processes from %s to a cgroup below", controller, err, dir)
		}
	}
	return nil
}

func enterCgroups(dirs []string) error {
	for _, dir := range dirs {
		if err := moveToCgroup(dir, "0"); err != nil {
			return err
		}
	}
	return nil
}

func moveToCgroup(dir, pid string) error {
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(pid), 0)
}

// mountCgroups replaces /sys, so that it shows this process's network and cgroup namespaces.
func mountCgroups() error {
	version2 := onlyCgroup2()
	all, err := hierarchies()
	if err != nil {
		return err
	}
	// The runtime finds hierarchies in the mount table, where covered mounts would still show.
	if err := unix.Unmount("/sys", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmounting /sys: %w", err)
	}
	if err := mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
		return err
	}
	if version2 {
		leaf := filepath.Join(cgroupRoot, "tests")
		if err := mount("cgroup2", cgroupRoot, "cgroup2", 0, ""); err != nil {
			return err
		}
		return errors.Join(os.Mkdir(leaf, 0o755), moveToCgroup(leaf, "0"), moveToCgroup(leaf, "1"))
	}
	if err := mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, h := range all {
		fsType, options := "cgroup", h.controllers
		if options == "" {
			fsType = "cgroup2"
		} else if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		if err := errors.Join(os.Mkdir(h.mountPoint, 0o755), mount(fsType, h.mountPoint, fsType, 0, options)); err != nil {
			return err
		}
	}
	return nil
}

// removeCgroups removes the cgroups and all below them, deepest first.
func removeCgroups(dirs []string) error {
	var all []string
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				all = append(all, path)
			}
			return nil
		})
	}
	// A cgroup stays busy for a moment after its last process has died.
	deadline := time.Now().Add(30 * time.Second)
	var errs []error
	for _, dir := range slices.Backward(all) {
		err := os.Remove(dir)
		for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(20 * time.Millisecond)
			err = os.Remove(dir)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
