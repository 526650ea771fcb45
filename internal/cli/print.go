package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// View says how results of one type look. T marshals to the JSON that -o json
// prints, with apiVersion, kind and metadata (client.TypeMeta and client.Ref).
type View[T any] struct {
	// Name is what -o name prints, in the form that the plugin's commands
	// accept as an argument. The default is "kind/name".
	Name func(T) string
	// Columns draw a table, unless Text is set.
	Columns []Column[T]
	// Text writes the output for people. It must escape text from the cluster.
	Text func(w io.Writer, items []T) error
	// Empty is said on stderr when people would otherwise see nothing:
	// "No JobSets found" + scope.Where() + ".".
	Empty string
}

// EachLine is a View.Text that prints escaped lines for each item, as kubectl reports a change.
func EachLine[T any](lines func(T) []string) func(io.Writer, []T) error {
	return func(w io.Writer, items []T) error {
		for _, item := range items {
			for _, line := range lines(item) {
				if _, err := fmt.Fprintln(w, text.Line(line)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

type list[T any] struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   struct{} `json:"metadata"`
	Items      []T      `json:"items"`
}

// PrintList prints items; machine-readable formats get a v1 List.
func (v View[T]) PrintList(o *Output, items []T) error {
	return v.print(o, items, list[T]{APIVersion: "v1", Kind: "List", Items: append([]T{}, items...)})
}

// PrintOne prints one item as an object of its own.
func (v View[T]) PrintOne(o *Output, item T) error {
	return v.print(o, []T{item}, item)
}

// Print follows kubectl: one name gives the object, anything else a List.
func (v View[T]) Print(o *Output, names []string, items []T) error {
	if len(names) == 1 && len(items) == 1 {
		return v.PrintOne(o, items[0])
	}
	return v.PrintList(o, items)
}

func (v View[T]) print(o *Output, items []T, document any) (err error) {
	w := bufio.NewWriterSize(o.app.Out, 64<<10)
	switch {
	case o.format == "name":
		err = v.printNames(w, items)
	case !o.Human():
		err = o.encode(w, document)
	case len(items) == 0 && v.Empty != "":
		o.app.Infof("%s", v.Empty)
	case v.Text != nil:
		err = v.Text(w, items)
	default:
		err = WriteTable(w, o, v.Columns, items)
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func (v View[T]) printNames(w io.Writer, items []T) error {
	for _, item := range items {
		name, err := v.name(item)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w, text.Line(name)); err != nil {
			return err
		}
	}
	return nil
}

func (v View[T]) name(item T) (string, error) {
	if v.Name != nil {
		return v.Name(item), nil
	}
	obj, err := toUnstructured(item)
	if err != nil {
		return "", err
	}
	return strings.ToLower(obj.GetKind()) + "/" + obj.GetName(), nil
}
