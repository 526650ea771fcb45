package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/stability"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// The flags in this file mean the same in every command of every plugin.

// ReadTimeout is the usual --timeout of a command that only reads.
const ReadTimeout = time.Minute

// AddTimeout gives cmd --timeout, which becomes the deadline of cmd.Context().
// Every command that talks to a cluster has it. With --watch or --follow the
// default does not apply.
func AddTimeout(cmd *cobra.Command, byDefault time.Duration) {
	usage := "Give up after this long, connecting included; 0 waits for ever"
	if byDefault == 0 {
		usage += " (default 0)"
	}
	DurationVar(cmd, new(time.Duration), "timeout", byDefault, usage)
}

func timeoutOf(cmd *cobra.Command) time.Duration {
	flag := cmd.Flags().Lookup("timeout")
	if flag == nil {
		return 0
	}
	for _, endless := range []string{"watch", "follow"} {
		if on, _ := cmd.Flags().GetBool(endless); on && !flag.Changed {
			return 0
		}
	}
	return time.Duration(*flag.Value.(*durationValue))
}

// DurationVar defines a flag that takes 90s, 1h30m or 7d.
func DurationVar(cmd *cobra.Command, target *time.Duration, name string, byDefault time.Duration, usage string) {
	*target = byDefault
	cmd.Flags().Var((*durationValue)(target), name, usage)
	CompleteValues(cmd, name)
}

type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0"
	}
	return text.Duration(time.Duration(*d))
}

func (d *durationValue) Set(s string) error {
	parsed, err := text.ParseDuration(s)
	*d = durationValue(parsed)
	return err
}

// AddStableFor gives cmd --stable-for.
func AddStableFor(cmd *cobra.Command, target *stability.Rule) {
	*target = stability.Default
	cmd.Flags().Var((*stableValue)(target), "stable-for",
		"How long a container with no readiness probe must have run to count as ready; "+
			"if given, how long every pod must have been ready")
	CompleteValues(cmd, "stable-for")
}

type stableValue stability.Rule

func (v *stableValue) Type() string   { return "duration" }
func (v *stableValue) String() string { return (*durationValue)(&v.For).String() }

func (v *stableValue) Set(s string) error {
	v.Explicit = true
	return (*durationValue)(&v.For).Set(s)
}

// AddDryRun gives cmd --dry-run.
func AddDryRun(cmd *cobra.Command, target *client.DryRun) {
	cmd.Flags().Var((*dryRunValue)(target), "dry-run",
		`Change nothing: "client" shows the plan, "server" also has the server check it`)
	cmd.Flags().Lookup("dry-run").NoOptDefVal = string(client.DryRunClient)
	CompleteValues(cmd, "dry-run", "none", "client", "server")
}

type dryRunValue client.DryRun

func (d *dryRunValue) Type() string   { return "string" }
func (d *dryRunValue) String() string { return string(*d) }

func (d *dryRunValue) Set(s string) error {
	switch s {
	case "none", "false":
		*d = dryRunValue(client.DryRunNone)
	case "client", "true":
		*d = dryRunValue(client.DryRunClient)
	case "server":
		*d = dryRunValue(client.DryRunServer)
	default:
		return errors.New("use none, client or server")
	}
	return nil
}

// DryRunSuffix is what kubectl appends to the result line of a dry run.
func DryRunSuffix(mode client.DryRun) string {
	switch mode {
	case client.DryRunClient:
		return " (dry run)"
	case client.DryRunServer:
		return " (server dry run)"
	default:
		return ""
	}
}

// AddYes gives cmd --yes, for App.Confirm.
func AddYes(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVarP(target, "yes", "y", false, "Go ahead without asking; required without a terminal")
}

// AddWatch gives cmd -w.
func AddWatch(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVarP(target, "watch", "w", false, "After listing, print each change until interrupted")
}

// AddDump gives cmd --dump. Write there when WantsDump says so.
func AddDump(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "dump", "", "On exit 3, 4 or 5, write the evidence to this `directory`")
	_ = cmd.MarkFlagDirname("dump")
}

// WantsDump reports whether --dump applies to an outcome.
func WantsDump(code Code) bool { return code == Unhealthy || code == TimedOut || code == NoVerdict }

// AddFiles gives cmd -f and -R. Pass the result to client.ReadManifests.
func (a *App) AddFiles(cmd *cobra.Command, usage string) *client.ManifestOptions {
	files := &client.ManifestOptions{Stdin: a.In}
	cmd.Flags().StringArrayVarP(&files.Paths, "filename", "f", nil, usage)
	cmd.Flags().BoolVarP(&files.Recursive, "recursive", "R", false, "With -f, read subdirectories too")
	return files
}
