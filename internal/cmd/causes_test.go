package cmd

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const causesIntroduction = `# Causes

Generated from the declarations in the code by ` + "`make docs`. `kubectl vk pod causes [ID]`" + ` prints the same.

Every finding of the three plugins has one of these ids as its cause. An id never changes its meaning, and new ones may be added.

The verdict is what the cause usually leads to: Healthy exits 0, Failing 3, Waiting and Unknown 5. A pod that has failed is Failing
whatever the cause. A final cause is one that waiting cannot mend, so a wait stops on it at once. Any cause becomes final once the
pod has failed, or its container has restarted three times and the last run was under ten minutes.
`

func causesPage() string {
	page := causesIntroduction
	var area diagnosis.Area
	for _, d := range diagnosis.Catalogue() {
		if d.Area != area {
			area = d.Area
			page += fmt.Sprintf("\n## %s\n\n%s", area, header("Cause", "Verdict", "Meaning", "Fix"))
		}
		verdict := string(d.Verdict)
		if d.Final {
			verdict += ", final"
		}
		page += row("`"+string(d.ID)+"`", verdict, d.Meaning, d.Fix)
	}
	return page
}

func TestEveryCauseIsNamedByATest(t *testing.T) {
	word := regexp.MustCompile(`[a-z0-9-]+`)
	named := sets.New[string]()
	err := filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") && filepath.Ext(path) != ".txtar" && filepath.Ext(path) != ".tsv" {
			return err
		}
		content, err := os.ReadFile(path)
		named.Insert(word.FindAllString(string(content), -1)...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range diagnosis.Catalogue() {
		if !named.Has(string(d.ID)) {
			t.Errorf("no test names %s", d.ID)
		}
	}
}

func TestCausesCommand(t *testing.T) {
	for args, want := range map[string]struct {
		code    cli.Code
		pattern string
	}{
		"":                     {cli.OK, `(?ms)^CAUSE +VERDICT +FINAL +MEANING$.*^oom-killed +Failing +false .*^jobset-failed .*^check-failed .*^stale-lease `},
		"image-not-found":      {cli.OK, `^image-not-found: Failing \(final: .*\)\n  means:  \w.*\n  fix:    \w.*\n$`},
		"oom-killed -o json":   {cli.OK, `(?s)^\{\n    "kind": "Cause",.*"name": "oom-killed".*"verdict": "Failing"`},
		"OOMKilled":            {cli.Failed, `^error: there is no cause "OOMKilled"; did you mean oom-killed\?`},
		"healthy nonsense-xyz": {cli.Failed, `^error: there is no cause "nonsense-xyz"; "kubectl vk pod causes" lists them`},
	} {
		var out bytes.Buffer
		app := cli.NewApp("vk", nil, &out, &out)
		code := app.Execute(t.Context(), plugins["vk"](app), strings.Fields("pod causes "+args))
		if code != want.code || !regexp.MustCompile(want.pattern).Match(out.Bytes()) {
			t.Errorf("causes %s: exit %d\n%s", args, code, &out)
		}
	}
}
