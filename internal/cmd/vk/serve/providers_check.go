package serve

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// checkOwner is an owner that no node has, so a check sees nobody's work.
const checkOwner = "0000000000000000"

// providerCheck is what a backend offers under the given settings.
type providerCheck struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata holds the provider's name.
	Metadata client.Ref `json:"metadata"`
	// Version is the backend's.
	Version string `json:"version,omitempty"`
	// Capacity is the whole backend's, as in a Node's status.
	Capacity corev1.ResourceList `json:"capacity"`
	// Details describe the backend that answered.
	Details []string `json:"details,omitempty"`
	// Unsupported lists the features for which a pod is refused.
	Unsupported []provider.Feature `json:"unsupported"`
}

func (p Program) newProvidersCheckCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check NAME",
		Short: "Try a provider's settings without registering a node",
		Long: p.help(`
			Connect to a provider's backend as "{program} run" would, and show its capacity and what
			pods on it cannot use. It exits 1 and names the cause if a setting is wrong or the backend
			cannot take work. It changes nothing and needs no cluster.

			"{program} providers NAME" lists the settings and their flags.`),
		Example: p.help(`
			{program} providers check {provider}`),
		Args:              cli.Args(1, 1, "a provider name: one of "+strings.Join(p.providerNames(), ", ")),
		ValidArgsFunction: cli.FirstArg(cobra.FixedCompletions(p.providerNames(), cobra.ShellCompDirectiveNoFileComp)),
	}
	flags, output := p.addProviderFlags(cmd), app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		def, err := p.findProvider(args[0])
		if err != nil {
			return err
		}
		settings, err := flags.resolve(def)
		if err != nil {
			return err
		}
		if def.Caveat != "" {
			app.Warnf("%s", def.Caveat)
		}
		check, err := checkProvider(cmd.Context(), def, settings)
		if err != nil {
			// Not wrapped: advice on reaching a cluster would not fit a backend.
			return fmt.Errorf("provider %s: %s", def.Name, err.Error())
		}
		view := cli.View[providerCheck]{Name: func(c providerCheck) string { return c.Metadata.Name }, Text: writeCheck}
		return view.PrintOne(output, check)
	}
	return app.Document(cmd, cli.Reference{Results: cli.Results[providerCheck]()})
}

func checkProvider(ctx context.Context, def provider.Definition, settings provider.Values) (providerCheck, error) {
	p, err := def.Open(ctx, provider.Options{Node: "check", Owner: checkOwner, Settings: settings})
	if err != nil {
		return providerCheck{}, err
	}
	if closer, ok := p.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	info, err := p.Info(ctx)
	if err == nil {
		// Listing can take a permission that describing does not.
		_, err = p.List(ctx)
	}
	return providerCheck{
		TypeMeta: client.TypeMeta("ProviderCheck"), Metadata: client.Ref{Name: def.Name},
		Version: info.Version, Capacity: info.Capacity, Details: info.Details, Unsupported: provider.Unsupported(p),
	}, err
}

func writeCheck(w io.Writer, checks []providerCheck) error {
	check := checks[0]
	var capacity, unsupported []string
	for _, name := range slices.Sorted(maps.Keys(check.Capacity)) {
		quantity := check.Capacity[name]
		amount := quantity.String()
		if name == corev1.ResourcePods {
			amount = fmt.Sprint(quantity.Value()) // not "1k"
		}
		capacity = append(capacity, string(name)+"="+amount)
	}
	for _, feature := range check.Unsupported {
		unsupported = append(unsupported, string(feature))
	}
	out := "provider " + check.Metadata.Name + " is ready\n"
	for _, line := range check.Details {
		out += "  " + text.Line(line) + "\n"
	}
	for _, row := range [][2]string{
		{"Version", check.Version}, {"Capacity", strings.Join(capacity, ", ")},
		{"Refuses", strings.Join(unsupported, ", ")},
	} {
		if row[1] != "" {
			const labelWidth = 10
			indent := strings.Repeat(" ", labelWidth)
			out += fmt.Sprintf("%-*s%s", labelWidth, row[0]+":",
				strings.TrimPrefix(wrapWords(indent, text.Line(row[1])), indent))
		}
	}
	_, err := io.WriteString(w, out)
	return err
}
