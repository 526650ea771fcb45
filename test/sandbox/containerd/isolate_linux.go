package containerd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// stageVariable tells a re-executed test binary which of its roles to play.
	stageVariable = "KUBECTL_TRIO_ISOLATION_STAGE"
	// cgroupVariable names the cgroup that the outermost process made in every hierarchy.
	cgroupVariable = "KUBECTL_TRIO_ISOLATION_CGROUP"
	// isolatedMarker is on the private /run. Unlike a variable, it also reaches processes that
	// are started with an empty environment.
	isolatedMarker = "/run/kubectl-trio-isolated"
)

// Isolate runs this test binary again in new mount, network, PID, UTS, IPC and cgroup namespaces,
// with only a loopback interface and an empty /run and /var/lib. It returns in that process alone;
// the caller's process waits for it, removes the cgroups and exits with its code. Call it first in
// TestMain or from an init function. Further calls do nothing.
//
// The kernel ends every process and mount in the namespaces with the tests, even after a panic.
func Isolate() {
	if isolated() {
		return
	}
	var code int
	var err error
	switch os.Getenv(stageVariable) {
	case "init":
		code, err = runInit()
	case "test":
		if err = finishIsolation(); err == nil {
			return
		}
	default:
		code, err = runOutside()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "isolating the tests:", err)
		code = 1
	}
	os.Exit(code)
}

func isolated() bool {
	_, err := os.Stat(isolatedMarker)
	return err == nil
}

func runOutside() (code int, err error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("tests with the build tag root must run as root")
	}
	name := fmt.Sprintf("kubectl-trio-test-%d", os.Getpid())
	cgroups, err := testCgroups(name)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, removeCgroups(cgroups)) }()
	if err := createCgroups(cgroups); err != nil {
		return 0, err
	}

	// The parent-death signal is tied to the thread that started the child.
	runtime.LockOSThread()
	cmd, err := startStage("init", &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}, cgroupVariable+"="+name)
	if err != nil {
		return 0, fmt.Errorf("creating namespaces: %w", err)
	}
	var exit *exec.ExitError
	if err := cmd.Wait(); !errors.As(err, &exit) {
		return 0, err
	}
	return max(exit.ExitCode(), 1), nil
}

// runInit is PID 1. It is not the test process because it must reap the runtime's shims, which
// detach from their parent, and reaping would steal the exit statuses of the tests' own children.
func runInit() (int, error) {
	if os.Getpid() != 1 {
		return 0, fmt.Errorf("unset %s: it is for the tests' own use", stageVariable)
	}
	cgroups, err := testCgroups(os.Getenv(cgroupVariable))
	if err != nil {
		return 0, err
	}
	if err := errors.Join(enterCgroups(cgroups), mountPrivateDirectories(), bringUpLoopback()); err != nil {
		return 0, err
	}
	cmd, err := startStage("test", &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWCGROUP})
	if err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid == cmd.Process.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == cmd.Process.Pid:
			return status.ExitStatus(), nil
		}
	}
}

func finishIsolation() error {
	if os.Getppid() != 1 || os.Getenv(cgroupVariable) == "" {
		return fmt.Errorf("unset %s: it is for the tests' own use", stageVariable)
	}
	if err := mountCgroups(); err != nil {
		return err
	}
	return os.WriteFile(isolatedMarker, nil, 0o644)
}

// startStage starts this binary in another role and passes signals on to it.
func startStage(stage string, attr *syscall.SysProcAttr, env ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Args = os.Args
	cmd.Env = append(append(os.Environ(), env...), stageVariable+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = attr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // It may have ended already.
		}
	}()
	return cmd, nil
}

func mountPrivateDirectories() error {
	// Nothing may be mounted before this succeeds, or it would show on the machine.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	resolvConf, _ := filepath.EvalSymlinks("/etc/resolv.conf")
	err := errors.Join(
		mount("proc", "/proc", "proc", 0, ""),
		mount("tmpfs", "/run", "tmpfs", 0, "mode=755"),
		mount("tmpfs", "/var/lib", "tmpfs", 0, "mode=755"),
		// Mount propagation into containers needs shared mounts. The peer groups are new ones.
		mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""),
	)
	if err != nil || !strings.HasPrefix(resolvConf, "/run/") {
		return err
	}
	// Under systemd-resolved the file has just been hidden, and the runtime insists on it.
	return errors.Join(os.MkdirAll(filepath.Dir(resolvConf), 0o755), os.WriteFile(resolvConf, nil, 0o644))
}

func mount(source, target, fsType string, flags uintptr, data string) error {
	if err := unix.Mount(source, target, fsType, flags, data); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

func bringUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return os.NewSyscallError("bringing up lo", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
