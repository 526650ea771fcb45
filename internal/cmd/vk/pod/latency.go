package pod

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func newLatencyCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "latency [POD... | TYPE/NAME...]",
		Short: "Show percentiles of each stage of pod start-up, and check an SLO",
		Long: `
			Show p50, p90, p99 and the maximum of each stage of the pods in scope. "to-running" and
			"to-ready" are totals from a pod's creation.

			A cluster keeps whole seconds, and forgets events after an hour. Figures with a fraction come
			from finer stamps; a trace (-f) has more of those, and also pods that are gone.

			--slo exits 3 if a limit is missed in any group. Pods that are still under way, or whose times
			are unknown, count against it: if they could tip it, if no pod matches, or if a node's clock
			is visibly wrong, the exit code is 5. Over a trace it counts the pods that started in it.`,
		Example: `
			# Compare nodes
			kubectl vk pod latency -A --group-by node

			# Gate a pipeline on the time from creation to ready, and on image pulls
			kubectl vk pod latency -l app=web --slo p99=5s --slo pull:p90=2s`,
	}
	source, output := addSource(app, cmd), app.AddOutput(cmd)
	var opts timeline.LatencyOptions
	var slos []string
	cmd.Flags().StringVar((*string)(&opts.GroupBy), "group-by", "", "Split the pods by node, owner, image or provider")
	cli.CompleteValues(cmd, "group-by", "node", "owner", "image", "provider")
	cmd.Flags().StringSliceVar(&slos, "slo", nil, "A limit, as `[STAGE:]p99=5s`; the default stage is to-ready")
	cli.CompleteValues(cmd, "slo")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := source.target(args)
		if err != nil {
			return err
		}
		if err := opts.Validate(); err != nil {
			return cli.Usagef("%w", err)
		}
		if cmd.Flags().Changed("slo") && len(slos) == 0 {
			return cli.Usagef("--slo is empty: write one like p99=5s")
		}
		for _, flag := range slos {
			slo, err := timeline.ParseSLO(flag)
			if err != nil {
				return cli.Usagef("--slo: %w", err)
			}
			opts.SLOs = append(opts.SLOs, slo)
		}
		selected, err := source.read(cmd.Context(), t, collect.Options{SkipLogs: true})
		if err != nil {
			return err
		}
		groups := lifecycle.MeasureLatency(selected.pods, selected.snapshot, selected.snapshot.Time, opts)
		warnOfGaps(app, groups, selected.snapshot.Missing)
		err = cli.View[timeline.PodLatency]{
			Name:  func(g timeline.PodLatency) string { return g.Metadata.Name },
			Empty: "No pods found" + source.where() + ".",
			Text: func(w io.Writer, groups []timeline.PodLatency) error {
				return cmp.Or(writeLatencyTable(w, output, groups, opts.GroupBy), writeSLOs(w, app.Colors(), groups))
			},
		}.PrintList(output, groups)
		return cmp.Or(err, selected.notFound, cli.Exit(sloCode(groups, len(slos) > 0)))
	}
	return app.Document(cmd, timingReference[timeline.PodLatency]())
}

func warnOfGaps(app *cli.App, groups []timeline.PodLatency, missing diagnosis.Gaps) {
	earlier := false
	for _, g := range groups {
		missing.Add(g.Missing...)
		earlier = earlier || g.Earlier > 0
	}
	for _, what := range missing {
		app.Warnf("missing %s", what)
	}
	if earlier {
		app.Infof("Pods that had started before the trace began are left out.")
	}
}

func sloCode(groups []timeline.PodLatency, gated bool) cli.Code {
	if gated && len(groups) == 0 {
		return cli.NoVerdict
	}
	worst := diagnosis.Healthy
	for _, g := range groups {
		for _, slo := range g.SLOs {
			worst = worst.Worse(slo.Verdict)
		}
	}
	return report.Code(worst)
}

type latencyRow struct {
	group string
	timeline.StageLatency
}

func writeLatencyTable(w io.Writer, output *cli.Output, groups []timeline.PodLatency, by timeline.GroupBy) error {
	var rows []latencyRow
	for _, g := range groups {
		for _, stage := range g.Stages {
			rows = append(rows, latencyRow{g.Metadata.Name, stage})
		}
	}
	figure := func(header string, pick func(*timeline.Percentiles) float64) cli.Column[latencyRow] {
		return cli.Column[latencyRow]{Header: header, Value: func(r latencyRow) string {
			if r.Percentiles == nil {
				return "-"
			}
			return formatLength(time.Duration(pick(r.Percentiles)*float64(time.Second)), r.Precise)
		}}
	}
	return cli.WriteTable(w, output, []cli.Column[latencyRow]{
		{Header: strings.ToUpper(string(by)), Hidden: by == "", Value: func(r latencyRow) string {
			if output.Wide() {
				return r.group
			}
			return keepEnd(r.group, 26)
		}},
		{Header: "STAGE", Value: func(r latencyRow) string { return string(r.Name) }},
		{Header: "PODS", Value: func(r latencyRow) string { return strconv.Itoa(r.Count) }},
		figure("P50", func(p *timeline.Percentiles) float64 { return p.P50 }),
		figure("P90", func(p *timeline.Percentiles) float64 { return p.P90 }),
		figure("P99", func(p *timeline.Percentiles) float64 { return p.P99 }),
		figure("MAX", func(p *timeline.Percentiles) float64 { return p.Max }),
		{Header: "OPEN", Value: func(r latencyRow) string { return strconv.Itoa(r.Ongoing) }},
		{Header: "UNKNOWN", Value: func(r latencyRow) string { return strconv.Itoa(r.Unknown) }},
	}, rows)
}

// keepEnd shortens a name from the left, since images and nodes differ at their ends.
func keepEnd(name string, limit int) string {
	if runes := []rune(name); len(runes) > limit {
		return "..." + string(runes[len(runes)-limit+3:])
	}
	return name
}

func writeSLOs(w io.Writer, colors cli.Colors, groups []timeline.PodLatency) error {
	outcomes := map[diagnosis.Verdict]string{diagnosis.Healthy: "met", diagnosis.Failing: "missed", diagnosis.Unknown: "undecided"}
	var lines strings.Builder
	for _, g := range groups {
		for _, slo := range g.SLOs {
			where := ""
			if g.GroupBy != "" {
				where = " for " + text.Line(g.Metadata.Name)
			}
			outcome := colors.Outcome(report.Code(slo.Verdict), outcomes[slo.Verdict])
			fmt.Fprintf(&lines, "SLO %s %s%s: %s\n", slo.SLO, outcome, where, text.Line(slo.Summary))
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(w, "\n"+lines.String())
	return err
}
