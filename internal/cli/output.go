package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/kubectl/pkg/cmd/get"

	_ "github.com/kubectl-trio/kubectl-trio/internal/cli/untranslated" // for a quick start despite "get"
)

// Output is the -o and --no-headers flags of a command. A bad format is
// refused while the flags are parsed, before anything changes.
type Output struct {
	app       *App
	format    string
	extra     []string
	noHeaders bool
	printer   printers.ResourcePrinter
	printed   bool
}

// AddOutput gives cmd -o and --no-headers. The command itself prints any extra
// formats, such as "html"; ask Format.
func (a *App) AddOutput(cmd *cobra.Command, extra ...string) *Output {
	o := &Output{app: a, extra: extra}
	cmd.Flags().VarP((*outputValue)(o), "output", "o", "Output `format`: "+strings.Join(o.formats(), ", "))
	cmd.Flags().BoolVar(&o.noHeaders, "no-headers", false, "Leave out the header of a table")
	CompleteValues(cmd, "output", o.formats()...)
	return o
}

func (o *Output) formats() []string {
	return append([]string{"wide", "name", "json", "yaml", "jsonpath=", "go-template=", "custom-columns="}, o.extra...)
}

// Format is the value of -o.
func (o *Output) Format() string { return o.format }

// Human reports whether the output is for people: the default, or wide.
func (o *Output) Human() bool { return o.format == "" || o.Wide() }

// Wide reports whether -o wide was given.
func (o *Output) Wide() bool { return o.format == "wide" }

type outputValue Output

func (v *outputValue) Type() string   { return "string" }
func (v *outputValue) String() string { return v.format }

func (v *outputValue) Set(format string) (err error) {
	o := (*Output)(v)
	o.format, o.printer = format, nil
	if o.Human() || format == "name" || slices.Contains(o.extra, format) {
		return nil
	}
	if strings.HasPrefix(format, "custom-columns") {
		o.printer, err = get.NewCustomColumnsPrintFlags().ToPrinter(format)
	} else {
		flags := genericclioptions.NewPrintFlags("")
		flags.OutputFormat = &format
		o.printer, err = flags.ToPrinter()
	}
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		return errors.New("use one of " + strings.Join(o.formats(), ", "))
	}
	return err
}

// encode prints a result in a machine-readable format.
func (o *Output) encode(w io.Writer, result any) error {
	if o.format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	obj, err := toUnstructured(result)
	if err != nil {
		return err
	}
	if o.format == "yaml" {
		if o.printed {
			_, _ = io.WriteString(w, "---\n")
		}
		o.printed = true
		return WriteYAML(w, []*unstructured.Unstructured{obj})
	}
	if columns, ok := o.printer.(*get.CustomColumnsPrinter); ok {
		columns.NoHeaders, columns.Decoder = o.noHeaders, unstructured.UnstructuredJSONScheme
	}
	var printable runtime.Object = obj
	if obj.GetKind() == "List" {
		if printable, err = obj.ToList(); err != nil {
			return err
		}
	}
	if err := o.printer.PrintObj(printable, w); err != nil {
		// kubectl's template printers append the whole object to their errors.
		problem, _, _ := strings.Cut(err.Error(), ". Printing more information")
		return fmt.Errorf("printing with -o: %s", problem)
	}
	return nil
}

// WriteYAML writes objects as YAML documents. kubectl's printer goes through JSON text, and so fails
// on a control character that YAML can escape, and turns U+0085 into a space.
func WriteYAML(w io.Writer, objects []*unstructured.Unstructured) error {
	encoder := yaml.NewEncoder(w)
	for _, obj := range objects {
		if err := encoder.Encode(obj.Object); err != nil {
			return err
		}
	}
	return encoder.Close()
}

func toUnstructured(result any) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	return obj, utiljson.Unmarshal(data, &obj.Object)
}
