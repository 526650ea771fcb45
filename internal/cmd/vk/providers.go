package vk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

// providerSummary is a provider that is built in, at work in the cluster, or both.
type providerSummary struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref `json:"metadata"`
	BuiltIn         bool       `json:"builtIn"`
	Summary         string     `json:"summary"`
	Caveat          string     `json:"caveat,omitempty"`
	Unavailable     string     `json:"unavailable,omitempty"`
	// Nodes is absent if the cluster could not be read.
	Nodes    *nodeCount       `json:"nodes,omitempty"`
	Settings []settingSummary `json:"settings,omitempty"`
}

type nodeCount struct {
	Ready int `json:"ready"`
	Total int `json:"total"`
}

type settingSummary struct {
	Name     string   `json:"name"`
	Usage    string   `json:"usage"`
	Flag     string   `json:"flag,omitempty"`
	Env      []string `json:"env,omitempty"`
	Default  string   `json:"default,omitempty"`
	Choices  []string `json:"choices,omitempty"`
	Required bool     `json:"required,omitempty"`
	Secret   bool     `json:"secret,omitempty"`
}

func newProvidersCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "providers [NAME]",
		Short: "List the built-in providers and those in the cluster",
		Long: `
			List the providers that "kubectl vk run" can serve, and those of the virtual nodes in the
			cluster. Without a cluster it lists only the former.

			With a name, show the provider's settings: their keys in --config, their flags and their
			environment variables.`,
		Example: `
			# List the providers, with the number of nodes that each has
			kubectl vk providers

			# Show the settings of one
			kubectl vk providers nomad`,
		Args:              cli.Args(0, 1, ""),
		ValidArgsFunction: cli.FirstArg(cobra.FixedCompletions(providerNames(), cobra.ShellCompDirectiveNoFileComp)),
	}
	output := app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.AddCommand(newProvidersCheckCommand(app))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		view := cli.View[providerSummary]{Name: func(p providerSummary) string { return p.Metadata.Name }, Columns: providerColumns}
		summaries := summarizeBuiltIn()
		named := func(p providerSummary) bool { return len(args) == 1 && p.Metadata.Name == args[0] }
		// The settings of a built-in provider are help, which needs no cluster.
		if i := slices.IndexFunc(summaries, named); i >= 0 && output.Human() {
			view.Text = writeSettings
			return view.PrintOne(output, summaries[i])
		}
		nodes, err := virtualNodes(cmd.Context(), app)
		switch {
		case err != nil && cmd.Context().Err() != nil:
			return err
		case err != nil:
			app.Warnf("only built-in providers are listed: %s", cli.Explain(err))
		default:
			summaries = countNodes(summaries, nodes)
		}
		if len(args) == 0 {
			return view.PrintList(output, summaries)
		}
		if i := slices.IndexFunc(summaries, named); i >= 0 {
			return view.PrintOne(output, summaries[i])
		}
		return fmt.Errorf("no provider %q is built in or has a node; kubectl vk providers lists them", args[0])
	}
	return cmd
}

func virtualNodes(ctx context.Context, app *cli.App) ([]vnode.VirtualNode, error) {
	c, err := app.Client()
	if err != nil {
		return nil, err
	}
	return vnode.List(ctx, c, vnode.ListOptions{})
}

func summarizeBuiltIn() []providerSummary {
	var summaries []providerSummary
	for _, def := range builtInProviders() {
		p := providerSummary{
			TypeMeta: client.TypeMeta("Provider"), Metadata: client.Ref{Name: def.Name},
			BuiltIn: true, Summary: def.Summary, Caveat: def.Caveat, Unavailable: def.Unavailable,
		}
		for _, s := range def.Settings {
			p.Settings = append(p.Settings, summarizeSetting(def, s))
		}
		summaries = append(summaries, p)
	}
	return summaries
}

func summarizeSetting(def provider.Definition, s provider.Setting) settingSummary {
	summary := settingSummary{Name: s.Name, Usage: s.Usage, Env: s.Env, Default: s.Default, Choices: s.Choices, Required: s.Required, Secret: s.Secret}
	if flag := settingFlag(def, s); flag != "" {
		summary.Flag = "--" + flag
	}
	return summary
}

// countNodes adds the providers that are not built in after those that are.
func countNodes(summaries []providerSummary, nodes []vnode.VirtualNode) []providerSummary {
	builtIn := len(summaries)
	for i := range summaries {
		summaries[i].Nodes = &nodeCount{}
	}
	for _, n := range nodes {
		i := slices.IndexFunc(summaries, func(p providerSummary) bool { return p.Metadata.Name == n.Provider })
		if i < 0 {
			i = len(summaries)
			summaries = append(summaries, providerSummary{
				TypeMeta: client.TypeMeta("Provider"), Metadata: client.Ref{Name: n.Provider}, Summary: n.Vendor, Nodes: &nodeCount{},
			})
		}
		summaries[i].Nodes.Total++
		if n.Ready {
			summaries[i].Nodes.Ready++
		}
	}
	slices.SortFunc(summaries[builtIn:], func(a, b providerSummary) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) })
	return summaries
}

var providerColumns = []cli.Column[providerSummary]{
	{Header: "NAME", MaxWidth: 16, Value: func(p providerSummary) string { return p.Metadata.Name }},
	{Header: "BUILT-IN", Value: func(p providerSummary) string { return strconv.FormatBool(p.BuiltIn && p.Unavailable == "") }},
	{Header: "READY", Value: func(p providerSummary) string {
		if p.Nodes == nil {
			return "?"
		}
		return fmt.Sprintf("%d/%d", p.Nodes.Ready, p.Nodes.Total)
	}},
	{Header: "SUMMARY", MaxWidth: 60, Value: func(p providerSummary) string { return cmp.Or(p.Unavailable, p.Summary) }},
}

func writeSettings(w io.Writer, summaries []providerSummary) error {
	p := summaries[0]
	var out strings.Builder
	out.WriteString(wrapWords("", p.Metadata.Name+": "+p.Summary))
	out.WriteString(wrapWords("", p.Unavailable) + wrapWords("", p.Caveat))
	out.WriteString("\nSettings, by their key in --config:\n")
	for _, s := range p.Settings {
		var sources []string
		if s.Flag != "" {
			sources = append(sources, s.Flag)
		}
		for _, name := range s.Env {
			sources = append(sources, "$"+name)
		}
		usage := strings.TrimSuffix(s.Usage, ".") + "."
		if len(s.Choices) > 0 {
			usage += " One of " + strings.Join(s.Choices, ", ") + "."
		}
		if s.Default != "" {
			usage += " Default: " + s.Default + "."
		}
		if s.Required {
			usage += " Required."
		}
		out.WriteString(strings.TrimRight(fmt.Sprintf("  %-22s %s", s.Name, strings.Join(sources, ", ")), " ") + "\n" + wrapWords("      ", usage))
	}
	_, err := io.WriteString(w, text.Terminal(out.String()))
	return err
}

// wrapWords returns s as indented lines that fit a help page.
func wrapWords(indent, s string) string {
	const width = 94
	var out, line string
	for word := range strings.FieldsSeq(s) {
		if line != "" && len(indent)+len(line)+len(word) >= width {
			out, line = out+indent+line+"\n", ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	if line == "" {
		return out
	}
	return out + indent + line + "\n"
}
