package cmd

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	module           = "github.com/kubectl-trio/kubectl-trio/"
	jsonIntroduction = "# JSON results\n\nGenerated from the result types by `make docs`.\n\n" +
		"Each result also has `apiVersion: kubectl-trio.io/v1` and a `kind`. One name gives one result, and anything else a `List` with\n" +
		"`items`. A field that is marked optional is left out when it is empty. Expect new fields.\n\n"
)

// jsonTypes describes each of our types once, in the order in which the results lead to it.
type jsonTypes struct {
	t        *testing.T
	queue    []reflect.Type
	comments map[string]string // by "package path.Type" and "package path.Type.Field"
}

func jsonPage(t *testing.T) string {
	types := &jsonTypes{t: t, comments: map[string]string{}}
	page := jsonIntroduction + header("Command", "Prints the `kind`")
	for _, cmd := range documentedCommands(t) {
		var results []string
		for _, result := range cmd.Results {
			results = append(results, strings.Replace(types.name(result), result.Name(), kindOf(t, result), 1))
		}
		if len(results) > 0 {
			page += row("`"+cmd.CommandPath()+"`", strings.Join(results, ", "))
		}
	}
	for i := 0; i < len(types.queue); i++ {
		typ := types.queue[i]
		about := types.comment(typ, "")
		page += fmt.Sprintf("\n## %s\n\n%s\n\n%s%s", title(typ), about, header("Field", "Type", "Holds"), types.fields(typ))
	}
	return page
}

// otherKinds holds the kind of each result that is not named after its type.
var otherKinds = map[string]string{
	"follow.Result": "JobSetResult", "jobset.Description": "JobSetDescription", "model.Summary": "JobSetSummary",
	"timeline.Timeline": "JobSetTimeline", "why.Diagnosis": "JobSetDiagnosis", "reap.Item": "ReapItem",
	"record.DumpResult": "PodDump", "serve.providerSummary": "Provider", "serve.providerCheck": "ProviderCheck",
}

func kindOf(t *testing.T, result reflect.Type) string {
	kind := cmp.Or(otherKinds[title(result)], result.Name())
	literals := nodes[*ast.BasicLit](readSource(t, strings.TrimPrefix(result.PkgPath(), module)))
	if !slices.ContainsFunc(literals, func(l *ast.BasicLit) bool { return l.Value == `"`+kind+`"` }) {
		t.Errorf("the package of %s never writes the kind %s; correct otherKinds", title(result), kind)
	}
	return kind
}

func title(typ reflect.Type) string { return path.Base(typ.PkgPath()) + "." + typ.Name() }

func (j *jsonTypes) fields(typ reflect.Type) (rows string) {
	for field := range typ.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-", field.Type == reflect.TypeFor[metav1.TypeMeta](), !field.IsExported() && !field.Anonymous:
		case field.Anonymous && name == "":
			rows += j.fields(pointee(field.Type))
		default:
			kind := j.name(field.Type)
			if strings.Contains(options, "omit") {
				kind += ", optional"
			}
			rows += row("`"+cmp.Or(name, field.Name)+"`", kind, j.comment(typ, field.Name))
		}
	}
	return rows
}

func pointee(typ reflect.Type) reflect.Type {
	if typ.Kind() == reflect.Pointer {
		return typ.Elem()
	}
	return typ
}

// name words a type, and queues it if it is a struct of ours.
func (j *jsonTypes) name(typ reflect.Type) string {
	typ = pointee(typ)
	switch reflect.New(typ).Interface().(type) {
	case *time.Time, *metav1.Time, *metav1.MicroTime:
		return "time"
	case *metav1.Duration:
		return "duration"
	case json.Marshaler, encoding.TextMarshaler:
		if zero, _ := json.Marshal(reflect.New(typ).Interface()); strings.HasPrefix(string(zero), `"`) {
			return "string"
		}
	}
	switch typ.Kind() {
	case reflect.Slice:
		return "list of " + j.name(typ.Elem())
	case reflect.Map:
		return "map of " + j.name(typ.Elem())
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Interface:
		return "any"
	case reflect.Struct:
		if !strings.HasPrefix(typ.PkgPath(), module) {
			return strings.TrimSpace("Kubernetes " + typ.Name())
		}
		if !slices.Contains(j.queue, typ) {
			j.queue = append(j.queue, typ)
		}
		return fmt.Sprintf("[%s](#%s)", typ.Name(), strings.ToLower(strings.ReplaceAll(title(typ), ".", "")))
	}
	return "number"
}

// comment is the doc comment of a type or, given its name, of a field, without that name.
func (j *jsonTypes) comment(typ reflect.Type, field string) string {
	if _, read := j.comments[typ.PkgPath()]; !read {
		j.readComments(typ.PkgPath())
	}
	return withoutName(j.comments[typ.PkgPath()+"."+typ.Name()+"."+field], field)
}

// withoutName puts a doc comment on one line, and drops the name that it starts with.
func withoutName(comment, name string) string {
	said := strings.Join(strings.Fields(comment), " ")
	if rest, named := strings.CutPrefix(said, name+" "); named && !strings.HasPrefix(rest, "and ") {
		rest = strings.TrimPrefix(strings.TrimPrefix(rest, "is "), "are ")
		return strings.ToUpper(rest[:1]) + rest[1:]
	}
	return said
}

func (j *jsonTypes) readComments(pkg string) {
	j.comments[pkg] = ""
	for _, spec := range readSource(j.t, strings.TrimPrefix(pkg, module)).types() {
		prefix := pkg + "." + spec.Name.Name + "."
		j.comments[prefix] = spec.Doc.Text()
		structure, ok := spec.Type.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				j.comments[prefix+name.Name] = cmp.Or(field.Doc.Text(), field.Comment.Text())
			}
		}
	}
}
