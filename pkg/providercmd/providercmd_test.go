package providercmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func acme() provider.Definition {
	return provider.Definition{
		Name: "acme", Summary: "Runs each container as an Acme task",
		Settings: []provider.Setting{{Name: "apiURL", Usage: "URL of the API", Required: true}},
		Open: func(_ context.Context, opts provider.Options) (provider.Provider, error) {
			return nil, errors.New("nothing is at " + opts.Settings.String("apiURL"))
		},
	}
}

func TestProgram(t *testing.T) {
	for _, tc := range []struct {
		line string
		code cli.Code
		says string
	}{
		{"--help", cli.OK, "vk-acme COMMAND"},
		{"run --help", cli.OK, "vk-acme run test --provider acme"},
		{"providers acme", cli.OK, "--acme-api-url"},
		{"providers check acme", cli.Failed, "needs the setting apiURL"},
		{"providers check acme --acme-api-url=here", cli.Failed, "nothing is at here"},
		{"run n --provider mock", cli.Usage, `unknown provider "mock"`},
		{"run n --cpu lots", cli.Usage, "see 'vk-acme run --help'"},
		{"create n -n a --image i --acme-api-url=here --dry-run=client -o yaml", cli.OK, "- vk-acme\n"},
		{"version", cli.OK, "vk-acme "},
	} {
		var out strings.Builder
		app := cli.NewApp("vk", nil, &out, &out)
		code := app.Execute(t.Context(), newRoot(app, "vk-acme", acme()), strings.Fields(tc.line))
		if code != tc.code || !strings.Contains(out.String(), tc.says) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s", tc.line, code, tc.code, tc.says, &out)
		}
	}
}

func TestBadDefinitionsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*provider.Definition){
		"<nil>":       func(*provider.Definition) {},
		"its Name":    func(d *provider.Definition) { d.Name = "Acme Cloud" },
		"no Open":     func(d *provider.Definition) { d.Open = nil },
		"twice":       func(d *provider.Definition) { d.Settings = append(d.Settings, provider.Setting{Name: "apiUrl"}) },
		"CamelCase":   func(d *provider.Definition) { d.Settings[0].Name = "api url" },
		"the default": func(d *provider.Definition) { d.Settings[0].Type, d.Settings[0].Default = provider.Int, "many" },
	} {
		def := acme()
		spoil(&def)
		if got := fmt.Sprint(check(def)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
