package serve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mitchellh/go-wordwrap"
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
	// Metadata holds the provider's name.
	Metadata client.Ref `json:"metadata"`
	// BuiltIn is true if this program can serve nodes with it.
	BuiltIn bool `json:"builtIn"`
	// Summary says what runs the pods.
	Summary string `json:"summary"`
	// Caveat is what to know before relying on it.
	Caveat string `json:"caveat,omitempty"`
	// Unavailable says why this build cannot use it.
	Unavailable string `json:"unavailable,omitempty"`
	// Nodes counts its nodes. It is absent if the cluster could not be read.
	Nodes *nodeCount `json:"nodes,omitempty"`
	// Settings are those of a built-in provider.
	Settings []settingSummary `json:"settings,omitempty"`
}

// nodeCount counts a provider's nodes.
type nodeCount struct {
	// Ready counts those that take pods.
	Ready int `json:"ready"`
	// Total counts all of them.
	Total int `json:"total"`
}

// settingSummary is one setting of a provider.
type settingSummary struct {
	// Name is the key in --config.
	Name string `json:"name"`
	// Usage says what it sets.
	Usage string `json:"usage"`
	// Flag is absent for a secret.
	Flag string `json:"flag,omitempty"`
	// Env lists the environment variables that can give it.
	Env []string `json:"env,omitempty"`
	// Default is spelt as on the command line.
	Default string `json:"default,omitempty"`
	// Choices, if present, are the only values allowed.
	Choices []string `json:"choices,omitempty"`
	// Required is true if it must be given.
	Required bool `json:"required,omitempty"`
	// Secret is true for a credential.
	Secret bool `json:"secret,omitempty"`
}

func (p Program) newProvidersCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "providers [NAME]",
		Short: "List the built-in providers and those in the cluster",
		Long: p.help(`
			List the providers that "{program} run" can serve, and those of the virtual nodes in the
			cluster. Without a cluster it lists only the former.

			With a name, show the provider's settings: their keys in --config, their flags and their
			environment variables.`),
		Example: p.help(`
			# List the providers, with the number of nodes that each has
			{program} providers

			# Show the settings of one
			{program} providers {provider}`),
		Args:              cli.Args(0, 1, ""),
		ValidArgsFunction: cli.FirstArg(cobra.FixedCompletions(p.providerNames(), cobra.ShellCompDirectiveNoFileComp)),
	}
	output := app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.AddCommand(p.newProvidersCheckCommand(app))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		view := cli.View[providerSummary]{Name: providerName, Columns: providerColumns}
		summaries := p.summarizeBuiltIn()
		named := func(s providerSummary) bool { return len(args) == 1 && s.Metadata.Name == args[0] }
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
		return fmt.Errorf("no provider %q is built in or has a node; %s providers lists them", args[0], p.Name)
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[providerSummary](),
		Uses: []cli.Permission{
			{Verbs: "list", Resources: "nodes pods leases.coordination.k8s.io", For: "counting each provider's nodes"},
		},
	})
}

func virtualNodes(ctx context.Context, app *cli.App) ([]vnode.VirtualNode, error) {
	c, err := app.Client()
	if err != nil {
		return nil, err
	}
	return vnode.List(ctx, c, vnode.Selection{})
}

func (p Program) summarizeBuiltIn() []providerSummary {
	var summaries []providerSummary
	for _, def := range p.Providers {
		summary := providerSummary{
			TypeMeta: client.TypeMeta("Provider"), Metadata: client.Ref{Name: def.Name},
			BuiltIn: true, Summary: def.Summary, Caveat: def.Caveat, Unavailable: def.Unavailable,
		}
		for _, s := range def.Settings {
			summary.Settings = append(summary.Settings, summarizeSetting(def, s))
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

func summarizeSetting(def provider.Definition, s provider.Setting) settingSummary {
	summary := settingSummary{
		Name: s.Name, Usage: s.Usage, Env: s.Env, Default: s.Default, Choices: s.Choices, Required: s.Required,
		Secret: s.Secret,
	}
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
				TypeMeta: client.TypeMeta("Provider"), Metadata: client.Ref{Name: n.Provider}, Summary: n.Vendor,
				Nodes: &nodeCount{},
			})
		}
		summaries[i].Nodes.Total++
		if n.Ready {
			summaries[i].Nodes.Ready++
		}
	}
	slices.SortFunc(summaries[builtIn:], func(a, b providerSummary) int {
		return cmp.Compare(a.Metadata.Name, b.Metadata.Name)
	})
	return summaries
}

func providerName(p providerSummary) string { return p.Metadata.Name }

var providerColumns = []cli.Column[providerSummary]{
	{Header: "NAME", MaxWidth: 16, Value: providerName},
	{Header: "BUILT-IN", Value: func(p providerSummary) string {
		return strconv.FormatBool(p.BuiltIn && p.Unavailable == "")
	}},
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
		heading := fmt.Sprintf("  %-22s %s", s.Name, strings.Join(sources, ", "))
		out.WriteString(strings.TrimRight(heading, " ") + "\n" + wrapWords("      ", usage))
	}
	_, err := io.WriteString(w, text.Terminal(out.String()))
	return err
}

// wrapWords returns s as indented lines that fit a help page.
func wrapWords(indent, s string) string {
	const width = 94
	var out strings.Builder
	for line := range strings.Lines(wordwrap.WrapString(s, uint(width-len(indent)))) {
		out.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
