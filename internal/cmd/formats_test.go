package cmd

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// formatSections gives the text of docs/formats.md by heading.
func formatSections(t *testing.T) map[string]string {
	page, err := os.ReadFile(repository + "/docs/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		title, body, _ := strings.Cut(section, "\n")
		sections[title] = body
	}
	return sections
}

// mentions reports whether text has name as code, as a key of JSON or at the end of a mark.
func mentions(text, name string) bool {
	return regexp.MustCompile("[`\"/]" + regexp.QuoteMeta(name) + "[`\"=[]").MatchString(text)
}

func TestFormatsPageNamesEveryStoredField(t *testing.T) {
	sections := formatSections(t)
	for _, stored := range []struct{ section, dir, types string }{
		{"Trace", "pkg/lifecycle/internal/format", "Header Record"},
		{"Trace", "pkg/lifecycle/evidence", "RunLog"},
		{"Dump", "pkg/lifecycle/internal/format", "Index Log GonePod FailedContainer Key Query"},
		{"JobSet replacement record", "pkg/jobset/model", "Record Dependent Resizes Resize Size"},
		{"Reap archive", "pkg/khjob/reap", "archiveRecord"},
		{"Containers in a backend", "pkg/provider/internal/record", "Record"},
		{"Containers in a backend", "pkg/provider/mock", "storedAttempt"},
		{"Containers in a backend", "pkg/provider/cri/internal/poddir", "record"},
	} {
		code := readSource(t, stored.dir)
		for typ := range strings.FieldsSeq(stored.types) {
			for _, field := range code.fieldsOf(typ) {
				if field.Tag == nil {
					continue
				}
				name, _, _ := strings.Cut(reflect.StructTag(code.text(field.Tag)).Get("json"), ",")
				if name != "" && name != "-" && !mentions(sections[stored.section], name) {
					t.Errorf("docs/formats.md: %q lacks the field %s of %s in %s", stored.section, name, typ, stored.dir)
				}
			}
		}
	}
}

func TestFormatsPageNamesEveryMark(t *testing.T) {
	var page string
	for _, section := range formatSections(t) {
		page += section
	}
	mark := regexp.MustCompile(`"(?:kubectl-trio\.io/([a-z0-9-]+)|(kubectl_trio_[a-z_]+))"`)
	onlyInMemory := []string{"described"}
	check := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := os.ReadFile(path)
		for _, found := range mark.FindAllStringSubmatch(string(code), -1) {
			if name := found[1] + found[2]; !mentions(page, name) && !slices.Contains(onlyInMemory, name) {
				t.Errorf("docs/formats.md lacks %s of %s", found[0], path)
			}
		}
		return err
	}
	for _, dir := range []string{"pkg", "internal"} {
		if err := filepath.WalkDir(filepath.Join(repository, dir), check); err != nil {
			t.Fatal(err)
		}
	}
}
