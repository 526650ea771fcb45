package pod

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"

	// These declare the causes of the other two plugins.
	_ "github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	_ "github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// Cause is one entry of the catalogue of causes.
type Cause struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata has the id as its name.
	Metadata              client.Ref `json:"metadata"`
	diagnosis.Declaration `json:",inline"`
}

func newCausesCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "causes [ID...]",
		Short: "List the causes that a diagnosis can name, or explain some",
		Long: `
			List every cause that the three plugins can name, or explain the given ones with their
			meaning and fix. It needs no cluster.

			A final cause is one that waiting cannot mend: a wait stops on it at once.`,
		Example: `
			# List them all
			kubectl vk pod causes

			# Look one up
			kubectl vk pod causes oom-killed`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return causeIDs(""), cobra.ShellCompDirectiveNoFileComp
		},
	}
	output := app.AddOutput(cmd)
	cmd.RunE = func(_ *cobra.Command, ids []string) error {
		causes, err := lookUpCauses(ids)
		if err != nil {
			return err
		}
		view := cli.View[Cause]{Name: func(c Cause) string { return string(c.ID) }, Columns: causeColumns}
		if len(ids) > 0 {
			view.Text = separated(func(w io.Writer, c Cause) error {
				_, err := io.WriteString(w, report.For(app).Cause(c.Declaration))
				return err
			})
		}
		return view.Print(output, ids, causes)
	}
	return app.Document(cmd, cli.Reference{Results: cli.Results[Cause]()})
}

var causeColumns = []cli.Column[Cause]{
	{Header: "CAUSE", Value: func(c Cause) string { return string(c.ID) }},
	{
		Header: "VERDICT", Value: func(c Cause) string { return string(c.Verdict) },
		Outcome: func(c Cause) cli.Code { return report.Code(c.Verdict) },
	},
	{Header: "FINAL", Value: func(c Cause) string { return fmt.Sprint(c.Final) }},
	{Header: "AREA", Wide: true, Value: func(c Cause) string { return string(c.Area) }},
	{Header: "MEANING", MaxWidth: 46, Value: func(c Cause) string { return c.Meaning }},
	{Header: "FIX", Wide: true, Value: func(c Cause) string { return c.Fix }},
}

func lookUpCauses(ids []string) ([]Cause, error) {
	if len(ids) == 0 {
		ids = causeIDs("")
	}
	var causes []Cause
	for _, id := range ids {
		d, known := diagnosis.Cause(id).Declaration()
		if !known {
			return nil, unknownCause(id)
		}
		causes = append(causes, Cause{client.TypeMeta("Cause"), client.Ref{Name: id}, d})
	}
	return causes, nil
}

func unknownCause(id string) error {
	if similar := causeIDs(id); len(similar) > 0 {
		return fmt.Errorf("there is no cause %q; did you mean %s?", id, text.Few(similar))
	}
	return fmt.Errorf(`there is no cause %q; "kubectl vk pod causes" lists them`, id)
}

// causeIDs returns the ids that hold part, whatever its case and hyphens.
func causeIDs(part string) []string {
	plain := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "-", "")) }
	var ids []string
	for _, d := range diagnosis.Catalogue() {
		if strings.Contains(plain(string(d.ID)), plain(part)) {
			ids = append(ids, string(d.ID))
		}
	}
	return ids
}
