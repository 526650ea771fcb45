package mock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	scriptedProbeFailure = "the check fails, as the pod's script asks"
	commands             = "cat, echo, env, exit, false, printenv, ps and true, and sh without arguments"
	exitCannotRun        = 126
	exitNotFound         = 127
)

// Probe passes unless the script fails that kind of probe. It connects to nothing.
func (b *backend) Probe(_ context.Context, id provider.ID, kind provider.ProbeKind, _ corev1.ProbeHandler) error {
	// An outage of the backend says nothing about the container.
	if a, err := b.find(id); err == nil && failures[a.Script.Fail].probe == kind {
		return errors.New(scriptedProbeFailure)
	}
	return nil
}

// Exec imitates a few commands that show what the container was given, and a shell to type them in.
func (b *backend) Exec(ctx context.Context, id provider.ID, opts provider.ExecOptions) (int, error) {
	if len(opts.Command) != 1 || !slices.Contains([]string{"sh", "bash"}, path.Base(opts.Command[0])) {
		return b.run(id, opts)
	}
	if _, err := b.findRunning(id); err != nil || opts.Stdin == nil {
		return 0, cmp.Or(err, ctx.Err())
	}
	session := newConsole(provider.AttachOptions{Stdin: opts.Stdin, Stdout: opts.Stdout, TTY: opts.TTY})
	if opts.TTY || opts.Stderr == nil {
		return b.shell(id, session, session, session)
	}
	return b.shell(id, session, session, opts.Stderr)
}

func (b *backend) run(id provider.ID, opts provider.ExecOptions) (int, error) {
	a, err := b.findRunning(id)
	if err != nil {
		return 0, err
	}
	if len(opts.Command) == 0 {
		return 0, errors.New("exec needs a command")
	}
	stdout := cmp.Or(opts.Stdout, io.Discard)
	stderr := cmp.Or(opts.Stderr, stdout)
	name, args := path.Base(opts.Command[0]), opts.Command[1:]
	needsInputs := name == "ps" || name == "env" || name == "printenv" || name == "cat" && len(args) > 0
	if needsInputs && a.container.Pod == nil {
		_, err := fmt.Fprintf(stderr, "%s: the mock was restarted, and kept nothing of what this container was given\n", name)
		return exitCannotRun, err
	}
	switch name {
	case "true":
		return 0, nil
	case "false":
		return 1, nil
	case "exit":
		code, err := strconv.ParseUint(cmp.Or(strings.Join(args, " "), "0"), 10, 8)
		if err != nil {
			_, err := fmt.Fprintln(stderr, "exit: takes a number from 0 to 255")
			return exitSyntax, err
		}
		return int(code), nil
	case "echo":
		_, err := fmt.Fprintln(stdout, strings.Join(args, " "))
		return 0, err
	case "ps":
		_, err := fmt.Fprintln(stdout, strings.Join(slices.Concat(a.container.Spec.Command, a.container.Spec.Args), " "))
		return 0, err
	case "env", "printenv":
		return printEnv(stdout, a.container.Env, args)
	case "cat":
		if len(args) == 0 && opts.Stdin != nil {
			_, err := io.Copy(stdout, opts.Stdin)
			return 0, err
		}
		return b.cat(stdout, stderr, a.container, args)
	default:
		_, err := fmt.Fprintf(stderr, "%s: not found; a mock container has %s\n", name, commands)
		return exitNotFound, err
	}
}

func printEnv(w io.Writer, env []provider.EnvVar, names []string) (code int, err error) {
	var out strings.Builder
	if len(names) == 0 {
		for _, e := range env {
			out.WriteString(e.Name + "=" + e.Value + "\n")
		}
	}
	for _, name := range names {
		if i := slices.IndexFunc(env, func(e provider.EnvVar) bool { return e.Name == name }); i >= 0 {
			out.WriteString(env[i].Value + "\n")
		} else {
			code = 1
		}
	}
	_, err = io.WriteString(w, out.String())
	return code, err
}

func (b *backend) cat(stdout, stderr io.Writer, c provider.Container, names []string) (int, error) {
	for _, name := range names {
		data, ok := b.mountedFile(c, path.Clean(name))
		if !ok {
			_, err := fmt.Fprintf(stderr, "cat: %s: No such file or directory\n", name)
			return 1, err
		}
		if _, err := stdout.Write(data); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (b *backend) mountedFile(c provider.Container, name string) ([]byte, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.pods[c.ID.Pod]
	if s == nil {
		return nil, false
	}
	for _, mount := range c.Spec.VolumeMounts {
		rest, inside := strings.CutPrefix(name+"/", path.Clean(mount.MountPath)+"/")
		i := slices.IndexFunc(s.volumes, func(v provider.Volume) bool { return v.Spec.Name == mount.Name })
		if !inside || i < 0 {
			continue
		}
		for _, f := range s.volumes[i].Files {
			if f.Path == path.Join(mount.SubPath, rest) {
				return f.Data, true
			}
		}
	}
	return nil, false
}
