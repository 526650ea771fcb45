package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
)

func (a *App) newCompletionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion",
		Short: "Set up Tab completion",
		Long: fmt.Sprintf(`
			Set up Tab completion for "kubectl %[1]s".

			kubectl completes a plugin's arguments by running kubectl_complete-%[1]s from PATH.
			That works in every shell in which kubectl's own completion is loaded.`, a.Name),
		Example: "kubectl " + a.Name + " completion install",
	}
	cmd.AddCommand(a.newCompletionInstallCommand(), &cobra.Command{
		Use:   "script",
		Short: "Print the completion helper",
		Long: "Print the completion helper, for packagers.\n" +
			"Save it on PATH as an executable named kubectl_complete-" + a.Name + ".",
		Example: "kubectl " + a.Name + " completion script",
		Args:    NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.Out, a.completionHelper())
			return err
		},
	})
	return cmd
}

func (a *App) completionHelper() string {
	return "#!/bin/sh\nexec kubectl-" + a.Name + " __complete \"$@\"\n"
}

func (a *App) newCompletionInstallCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Put the completion helper beside the plugin",
		Long:    "Write kubectl_complete-" + a.Name + " into the directory on PATH that holds the plugin.",
		Example: "kubectl " + a.Name + " completion install",
		Args:    NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if dir == "" {
				// Not os.Executable: krew's link is on PATH, but its target is not.
				plugin, err := exec.LookPath("kubectl-" + a.Name)
				if err != nil {
					return errors.New("kubectl-" + a.Name + " is not on PATH; name a directory that is with --dir")
				}
				dir = filepath.Dir(plugin)
			}
			path := filepath.Join(dir, "kubectl_complete-"+a.Name)
			if err := os.WriteFile(path, []byte(a.completionHelper()), 0o755); err != nil {
				return fmt.Errorf("%w; name a writable directory on PATH with --dir", err)
			}
			_, err := fmt.Fprintln(a.Out, "installed", path)
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "Write to this `directory` instead")
	_ = cmd.MarkFlagDirname("dir")
	return cmd
}
