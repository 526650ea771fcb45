package cmd

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// source is the code of one of our packages, for the parts of the manual that come from comments.
type source struct {
	t        *testing.T
	dir      string
	files    []*ast.File
	comments ast.CommentMap
}

func readSource(t *testing.T, dir string) source {
	s := source{t: t, dir: dir, comments: ast.CommentMap{}}
	positions := token.NewFileSet()
	names, _ := filepath.Glob(filepath.Join(repository, dir, "*.go"))
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		s.files = append(s.files, file)
		for node, groups := range ast.NewCommentMap(positions, file, file.Comments) {
			s.comments[node] = groups
		}
	}
	return s
}

// nodes lists every node of one type in the package, in the order of the code.
func nodes[T ast.Node](s source) (found []T) {
	for _, file := range s.files {
		for node := range ast.Preorder(file) {
			if wanted, ok := node.(T); ok {
				found = append(found, wanted)
			}
		}
	}
	return found
}

// types lists the package's types, each with its doc comment in Doc.
func (s source) types() (specs []*ast.TypeSpec) {
	for _, group := range nodes[*ast.GenDecl](s) {
		for _, spec := range group.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok {
				spec.Doc = cmp.Or(spec.Doc, group.Doc)
				specs = append(specs, spec)
			}
		}
	}
	return specs
}

func (s source) fieldsOf(name string) []*ast.Field {
	for _, spec := range s.types() {
		if structure, ok := spec.Type.(*ast.StructType); ok && spec.Name.Name == name {
			return structure.Fields.List
		}
	}
	s.t.Fatalf("%s has no struct %s", s.dir, name)
	return nil
}

// valueOf is the expression that a constant or variable is declared with.
func (s source) valueOf(name string) ast.Expr {
	for _, spec := range nodes[*ast.ValueSpec](s) {
		if spec.Names[0].Name == name && len(spec.Values) > 0 {
			return spec.Values[0]
		}
	}
	s.t.Fatalf("%s does not declare %s", s.dir, name)
	return nil
}

// text is the value of a string literal, or of a constant that names one.
func (s source) text(expr ast.Expr) string {
	if name, ok := expr.(*ast.Ident); ok {
		expr = s.valueOf(name.Name)
	}
	value, _ := strconv.Unquote(expr.(*ast.BasicLit).Value)
	return value
}

// mapRows gives a table row for each key of a map, with the comment on that entry.
func (s source) mapRows(name string) (rows string) {
	for _, entry := range s.valueOf(name).(*ast.CompositeLit).Elts {
		key := s.text(entry.(*ast.KeyValueExpr).Key)
		if len(s.comments[entry]) == 0 {
			s.t.Fatalf("%s: %s[%q] needs a comment, which the manual shows", s.dir, name, key)
		}
		rows += row("`"+key+"`", s.comments[entry][0].Text())
	}
	return rows
}
