package cli

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kubectl-trio/kubectl-trio/internal/version"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Root is a plugin's root command, with the connection flags and the commands
// that every plugin has.
func (a *App) Root(short, long string) *cobra.Command {
	var verbosity int
	root := &cobra.Command{
		Use:               "kubectl-" + a.Name,
		Short:             short,
		Long:              long,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + a.Name},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { logRequests(verbosity) },
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetHelpFunc(printHelp)

	flags := root.PersistentFlags()
	a.flags.AddFlags(flags)
	flags.Float32Var(&a.clientOptions.QPS, "qps", 0, "Send at most this many requests a second; 0 leaves flow control to the server")
	flags.Var((*chunkSizeValue)(&a.clientOptions.ChunkSize), "chunk-size",
		"Read lists in pages of this size, which grows unless you set it; 0 turns paging off")
	flags.IntVarP(&verbosity, "v", "v", 0, "Log level, as in kubectl: 6 shows each request")
	a.completeConnectionFlags(root)

	root.AddCommand(a.newVersionCommand(), a.newCompletionCommand(), newOptionsCommand())
	return root
}

// chunkSizeValue is [client.Options.ChunkSize], in which 0 is the default and a negative size turns paging off.
type chunkSizeValue int64

func (v *chunkSizeValue) Type() string { return "int64" }
func (v *chunkSizeValue) String() string {
	return fmt.Sprint(max(cmp.Or(int64(*v), client.DefaultChunkSize), 0))
}

func (v *chunkSizeValue) Set(s string) error {
	size, err := strconv.ParseInt(s, 0, 64)
	*v = chunkSizeValue(cmp.Or(size, -1))
	return err
}

// logRequests silences client-go, whose errors reach the user through ours, unless -v is given.
func logRequests(verbosity int) {
	if verbosity <= 0 {
		klog.SetLogger(logr.Discard())
		return
	}
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	_ = flags.Set("v", strconv.Itoa(verbosity))
}

func (a *App) newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the plugin's version",
		Long:    "Print the plugin's version. It needs no cluster.",
		Example: "kubectl " + a.Name + " version",
		Args:    NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.Out, "kubectl-%s %s (%s, %s/%s)\n",
				a.Name, version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

func newOptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "options",
		Short:  "List the flags that every command takes",
		Hidden: true,
		Args:   NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			usages := cmd.Root().PersistentFlags().FlagUsagesWrapped(helpWidth)
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Flags of every command:\n%s", usages)
			return err
		},
	}
}
