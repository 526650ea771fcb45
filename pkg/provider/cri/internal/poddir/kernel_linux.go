package poddir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mountTmpfs mounts a file system in memory on dir, unless one is there. Size 0 is the kernel's default.
func mountTmpfs(dir string, size int64) error {
	var self, parent unix.Stat_t
	err := errors.Join(unix.Stat(dir, &self), unix.Stat(filepath.Dir(dir), &parent))
	if err != nil || self.Dev != parent.Dev {
		return err
	}
	options := fmt.Sprintf("mode=%o", unfinishedMode)
	if size > 0 {
		options += ",size=" + strconv.FormatInt(size, 10)
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mounting a tmpfs on %s, which needs root: %w", dir, err)
	}
	return nil
}

// bindSubPath mounts subPath of a volume on target. Containers can change the volume at any time,
// so the path is resolved once, by the kernel and within the volume, and the result is what gets
// mounted: a symbolic link cannot lead to the machine's files.
func bindSubPath(volume, subPath, target string, create bool) error {
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(subPath); create && errors.Is(err, fs.ErrNotExist) {
		if err := createSubPath(root, subPath); err != nil {
			return err
		}
	}
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	source, err := unix.Openat2(int(dir.Fd()), subPath, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS,
	})
	switch {
	case errors.Is(err, unix.EXDEV):
		return errors.New("it leads out of the volume")
	case errors.Is(err, unix.ENOSYS):
		return errors.New("subPath needs Linux 5.6 or later")
	case err != nil:
		return err
	}
	defer unix.Close(source)

	var stat unix.Stat_t
	if err := unix.Fstat(source, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = os.Mkdir(target, 0o700)
	} else {
		err = os.WriteFile(target, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return os.NewSyscallError("mount", unix.Mount("/proc/self/fd/"+strconv.Itoa(source), target, "", unix.MS_BIND, ""))
}

// createSubPath makes the missing directories as open as the volume, whatever the umask.
func createSubPath(root *os.Root, subPath string) error {
	volume, err := root.Stat(".")
	if err != nil {
		return err
	}
	dir := ""
	for name := range strings.SplitSeq(filepath.Clean(subPath), "/") {
		dir = filepath.Join(dir, name)
		if err := root.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		// By descriptor, since a container could put a link in the directory's place.
		made, err := root.OpenFile(dir, unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(made.Chmod(volume.Mode()), made.Close()); err != nil {
			return err
		}
	}
	return nil
}

// removeTree unmounts what is mounted under dir and only then deletes it. Deleting through a
// subPath mount would delete the content of a hostPath.
func removeTree(dir string) error {
	// The mount table holds resolved paths.
	parent, err := filepath.EvalSymlinks(filepath.Dir(dir))
	if err != nil {
		return ignoreMissing(err)
	}
	dir = filepath.Join(parent, filepath.Base(dir))
	points, err := mountPointsUnder(dir)
	if err != nil {
		return err
	}
	var failures error
	for _, point := range slices.Backward(points) {
		// Mounts that propagated from the machine into a subPath must not be unmounted there too.
		err := unix.Mount("", point, "", unix.MS_REC|unix.MS_PRIVATE, "")
		failures = errors.Join(failures, err)
	}
	for _, point := range slices.Backward(points) {
		failures = errors.Join(failures, unix.Unmount(point, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
	}
	if points, err = mountPointsUnder(dir); err != nil {
		return err
	} else if len(points) > 0 {
		return errors.Join(fmt.Errorf("%s is still mounted", points[0]), failures)
	}
	return os.RemoveAll(dir)
}

func mountPointsUnder(dir string) ([]string, error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var points []string
	for line := range strings.Lines(string(table)) {
		const mountPointField = 4
		if fields := strings.Split(line, " "); len(fields) > mountPointField {
			if point := unescape.Replace(fields[mountPointField]); strings.HasPrefix(point+"/", dir+"/") {
				points = append(points, point)
			}
		}
	}
	return points, nil
}
