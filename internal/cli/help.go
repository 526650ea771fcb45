package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/MakeNowJust/heredoc"
	"github.com/spf13/cobra"
)

const helpWidth = 100

const exitCodeHelp = `Exit codes:
  0  done, healthy or passed        3  the workload failed    5    no verdict
  1  could not do it, or refused    4  --timeout ran out      130  interrupted
  2  wrong usage`

func printHelp(cmd *cobra.Command, _ []string) {
	_, _ = io.WriteString(cmd.OutOrStdout(), Help(cmd))
}

// Help is the text of --help. Long and Example may be indented raw strings.
// As in kubectl, the connection flags have a page of their own.
func Help(cmd *cobra.Command) string {
	sections := []string{dedent(cmp.Or(cmd.Long, cmd.Short))}
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, "Usage:\n  "+cmd.CommandPath()+" COMMAND [flags]")
	} else {
		sections = append(sections, "Usage:\n  "+cmd.UseLine())
	}
	if len(cmd.Aliases) > 0 {
		sections = append(sections, "Aliases:\n  "+cmd.NameAndAliases())
	}
	for _, group := range cmd.Groups() {
		sections = append(sections, commandList(cmd, group.ID, group.Title))
	}
	if len(cmd.Groups()) > 0 {
		sections = append(sections, commandList(cmd, "", "Other commands:"))
	} else {
		sections = append(sections, commandList(cmd, "", "Commands:"))
	}
	if cmd.HasExample() {
		sections = append(sections, "Examples:\n"+lineStart.ReplaceAllString(dedent(cmd.Example), "  $0"))
	}
	flags := cmd.LocalNonPersistentFlags()
	if help := flags.Lookup("help"); help != nil {
		help.Hidden = true
	}
	if flags.HasAvailableFlags() {
		sections = append(sections, "Flags:\n"+strings.TrimRight(flags.FlagUsagesWrapped(helpWidth), "\n"))
	}
	if !cmd.HasParent() {
		sections = append(sections, exitCodeHelp)
	}
	sections = append(sections,
		fmt.Sprintf(`Use "%s options" for the flags of every command, such as -n and --context.`, cmd.Root().CommandPath()))
	sections = slices.DeleteFunc(sections, func(section string) bool { return section == "" })
	return strings.Join(sections, "\n\n") + "\n"
}

func commandList(cmd *cobra.Command, groupID, title string) string {
	var lines strings.Builder
	for _, child := range cmd.Commands() {
		if child.GroupID == groupID && child.IsAvailableCommand() {
			fmt.Fprintf(&lines, "\n  %-12s %s", child.Name(), child.Short)
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return title + lines.String()
}

func dedent(s string) string {
	if !strings.HasPrefix(s, "\n") && (strings.HasPrefix(s, " ") || strings.HasPrefix(s, "\t")) {
		s = "\n" + s
	}
	return strings.TrimSpace(heredoc.Doc(s))
}

// lineStart matches the first character of each line that is not blank.
var lineStart = regexp.MustCompile(`(?m)^.`)
