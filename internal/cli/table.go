package cli

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/rivo/uniseg"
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

const columnGap = "   "

// WriteTable draws a table as kubectl does. Use it for a plan or inside View.Text.
func WriteTable[T any](w io.Writer, o *Output, columns []Column[T], items []T) error {
	columns = visible(o, columns)
	var rows [][]cell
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
	return new(aligner).write(w, rows)
}

func visible[T any](o *Output, columns []Column[T]) (shown []Column[T]) {
	for _, column := range columns {
		if !column.Hidden && (!column.Wide || o.Wide()) {
			shown = append(shown, column)
		}
	}
	return shown
}

// cell is painted text, with the number of columns that it takes on a terminal.
type cell struct {
	shown string
	width int
}

func headers[T any](columns []Column[T]) []cell {
	row := make([]cell, len(columns))
	for i, column := range columns {
		row[i] = cell{column.Header, len(column.Header)}
	}
	return row
}

func cells[T any](o *Output, colors Colors, columns []Column[T], item T) []cell {
	row := make([]cell, len(columns))
	for i, column := range columns {
		value := cmp.Or(text.Line(column.Value(item)), "<none>")
		if column.MaxWidth > 0 && !o.Wide() {
			value = text.Truncate(value, column.MaxWidth)
		}
		row[i] = cell{value, uniseg.StringWidth(value)}
		if column.Outcome != nil {
			row[i].shown = colors.Outcome(column.Outcome(item), value)
		}
	}
	return row
}

// aligner writes rows in batches, keeping each column as wide as it has ever been, as -w needs.
// kubectl's tab writer does that too, but counts colour codes and wide characters wrongly.
type aligner struct{ widths []int }

func (a *aligner) write(w io.Writer, rows [][]cell) error {
	for _, row := range rows {
		if a.widths == nil {
			a.widths = make([]int, len(row))
		}
		for i, c := range row {
			a.widths[i] = max(a.widths[i], c.width)
		}
	}
	var lines strings.Builder
	for _, row := range rows {
		line := ""
		for i, c := range row {
			line += c.shown + strings.Repeat(" ", a.widths[i]-c.width) + columnGap
		}
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, lines.String())
	return err
}
