package cli

import (
	"cmp"
	"io"
	"slices"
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
	return newTable(o, columns).write(w, items)
}

// table writes rows in batches, keeping each column as wide as it has ever been, as -w needs.
// kubectl's tab writer does that too, but counts colour codes and wide characters wrongly.
type table[T any] struct {
	output  *Output
	columns []Column[T]
	// widths is nil until the first batch, which brings the header.
	widths []int
}

func newTable[T any](o *Output, columns []Column[T]) *table[T] {
	hidden := func(column Column[T]) bool { return column.Hidden || column.Wide && !o.Wide() }
	return &table[T]{output: o, columns: slices.DeleteFunc(slices.Clone(columns), hidden)}
}

// cell is painted text, with the number of columns that it takes on a terminal.
type cell struct {
	shown string
	width int
}

func (t *table[T]) header() []cell {
	row := make([]cell, len(t.columns))
	for i, column := range t.columns {
		row[i] = cell{column.Header, len(column.Header)}
	}
	return row
}

func (t *table[T]) row(item T, colors Colors) []cell {
	row := make([]cell, len(t.columns))
	for i, column := range t.columns {
		value := cmp.Or(text.Line(column.Value(item)), "<none>")
		if column.MaxWidth > 0 && !t.output.Wide() {
			value = text.Truncate(value, column.MaxWidth)
		}
		row[i] = cell{value, uniseg.StringWidth(value)}
		if column.Outcome != nil {
			row[i].shown = colors.Outcome(column.Outcome(item), value)
		}
	}
	return row
}

func (t *table[T]) write(w io.Writer, items []T) error {
	var rows [][]cell
	if t.widths == nil {
		t.widths = make([]int, len(t.columns))
		if !t.output.noHeaders {
			rows = append(rows, t.header())
		}
	}
	colors := t.output.app.Colors()
	if w == t.output.app.Err {
		colors = t.output.app.ErrColors()
	}
	for _, item := range items {
		rows = append(rows, t.row(item, colors))
	}
	for _, row := range rows {
		for i, c := range row {
			t.widths[i] = max(t.widths[i], c.width)
		}
	}
	var lines strings.Builder
	for _, row := range rows {
		line := ""
		for i, c := range row {
			line += c.shown + strings.Repeat(" ", t.widths[i]-c.width) + columnGap
		}
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, lines.String())
	return err
}
