package cmd

import (
	"fmt"
	"go/ast"
	"regexp"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

func providersPage(t *testing.T) string {
	mock, provider := readSource(t, "pkg/provider/mock"), readSource(t, "pkg/provider")
	return "# Providers\n\nGenerated from the providers' declarations by `make docs`. `kubectl vk providers NAME` prints the same settings.\n" +
		providerSettings(t) +
		"\n## Mock annotations\n\nEach key follows `mock.kubectl-trio.io/` in a pod's annotation, or stands under `set` in a rule.\n\n" +
		header("Key", "Effect") + mock.mapRows("keys") +
		"\nEach failure is named after the [cause](../causes.md) that `kubectl vk pod why` reports for it. On a running container, the\n" +
		"failure of an earlier stage shows at its next restart.\n\n" +
		header("`fail`", "Effect") + mock.mapRows("failures") +
		"\n## Features\n\nA node refuses a pod that needs a feature which its provider lacks. `kubectl vk providers check NAME` lists those.\n\n" +
		header("Feature", "A pod needs it for") + featureRows(provider) +
		"\n## Interfaces\n\n`go doc -all ./pkg/provider` has their methods.\n\n" +
		header("Interface", "Purpose") + interfaceRows(provider)
}

func providerSettings(t *testing.T) (sections string) {
	providers, _, err := newRoot("vk").Find([]string{"providers"})
	if err != nil {
		t.Fatal(err)
	}
	names, _ := providers.ValidArgsFunction(providers, nil, "")
	for _, name := range names {
		var out strings.Builder
		app := cli.NewApp("vk", nil, &out, &out)
		if code := app.Execute(t.Context(), plugins["vk"](app), []string{"providers", name}); code != cli.OK {
			t.Fatalf("providers %s: exit %d\n%s", name, code, &out)
		}
		sections += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", name, &out)
	}
	return sections
}

func featureRows(provider source) (rows string) {
	for _, spec := range nodes[*ast.ValueSpec](provider) {
		if typ, ok := spec.Type.(*ast.Ident); ok && typ.Name == "Feature" {
			rows += row("`"+provider.text(spec.Values[0])+"`", spec.Comment.Text())
		}
	}
	return rows
}

var docLink = regexp.MustCompile(`\[([\w.]+)\]`)

func interfaceRows(provider source) (rows string) {
	for _, spec := range provider.types() {
		if _, ok := spec.Type.(*ast.InterfaceType); ok {
			firstParagraph, _, _ := strings.Cut(spec.Doc.Text(), "\n\n")
			rows += row("`"+spec.Name.Name+"`", docLink.ReplaceAllString(withoutName(firstParagraph, spec.Name.Name), "`$1`"))
		}
	}
	return rows
}
