package cli

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Column is one column of a table.
type Column[T any] struct {
	Header string
	// Value is escaped by the table; an empty one shows as <none>.
	Value func(T) string
	// Wide columns appear only with -o wide, Hidden ones (NAMESPACE without -A) never.
	Wide, Hidden bool
	// MaxWidth cuts longer values, except with -o wide.
	MaxWidth int
	// Outcome colours the cell on a terminal.
	Outcome func(T) Code
	// Clock marks a value that changes with time alone, such as an age, and so
	// is no reason for -w to print the row again.
	Clock bool
}

// Age words how long ago t was, as kubectl's AGE column does.
func Age(now, t time.Time) string {
	if t.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(max(now.Sub(t), 0))
}

const (
	columnGap = "   "
	// bulkRows is where tablewriter, at about 50 µs a row, starts to be felt.
	bulkRows = 1000
)

// WriteTable draws a table as kubectl does. Use it for a plan or inside View.Text.
func WriteTable[T any](w io.Writer, o *Output, columns []Column[T], items []T) error {
	columns = visible(o, columns)
	var rows [][]string
	if !o.noHeaders {
		rows = append(rows, headers(columns))
	}
	colors := o.app.Colors()
	if w == o.app.Err {
		colors = o.app.ErrColors()
	}
	for _, item := range items {
		rows = append(rows, cells(o, colors, columns, item))
	}
	if len(rows) > bulkRows {
		return new(aligner).write(w, rows)
	}

	var drawn bytes.Buffer
	table := tablewriter.NewTable(&drawn,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: columnGap, Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithTrimSpace(tw.Off),
	)
	if err := table.Bulk(rows); err != nil {
		return err
	}
	if err := table.Render(); err != nil {
		return err
	}
	var trimmed strings.Builder
	for line := range strings.Lines(drawn.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, trimmed.String())
	return err
}

func visible[T any](o *Output, columns []Column[T]) (shown []Column[T]) {
	for _, column := range columns {
		if !column.Hidden && (!column.Wide || o.Wide()) {
			shown = append(shown, column)
		}
	}
	return shown
}

func headers[T any](columns []Column[T]) []string {
	row := make([]string, len(columns))
	for i, column := range columns {
		row[i] = column.Header
	}
	return row
}

func cells[T any](o *Output, colors Colors, columns []Column[T], item T) []string {
	row := make([]string, len(columns))
	for i, column := range columns {
		row[i] = cmp.Or(text.Line(column.Value(item)), "<none>")
		if column.MaxWidth > 0 && !o.Wide() {
			row[i] = text.Truncate(row[i], column.MaxWidth)
		}
		if column.Outcome != nil {
			row[i] = colors.Outcome(column.Outcome(item), row[i])
		}
	}
	return row
}

// aligner writes rows in batches, keeping each column as wide as it has ever been.
type aligner struct{ widths []int }

func (a *aligner) write(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		if a.widths == nil {
			a.widths = make([]int, len(row))
		}
		for i, cell := range row {
			a.widths[i] = max(a.widths[i], cellWidth(cell))
		}
	}
	var lines strings.Builder
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			lines.WriteString(cell + strings.Repeat(" ", a.widths[i]-cellWidth(cell)) + columnGap)
		}
		lines.WriteString(row[len(row)-1] + "\n")
	}
	_, err := io.WriteString(w, lines.String())
	return err
}

func cellWidth(cell string) int {
	if strings.IndexFunc(cell, func(r rune) bool { return r < ' ' || r > '~' }) < 0 {
		return len(cell)
	}
	return twwidth.Width(cell)
}
