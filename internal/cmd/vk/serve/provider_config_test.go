package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var configured = provider.Definition{Name: "p", Settings: []provider.Setting{
	{Name: "driver", Choices: []string{"exec", "docker"}}, {Name: "zones", Type: provider.List}, {Name: "insecure", Type: provider.Bool},
	{Name: "slots", Type: provider.Int}, {Name: "keep", Type: provider.Duration}, {Name: "token", Secret: true},
}}

func readConfigText(t *testing.T, content string) (provider.Values, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return readProviderConfig(configured, path)
}

func TestProviderConfigInEveryForm(t *testing.T) {
	const plain = "driver: exec\nzones: [exec, b]\ninsecure: true\nslots: 2000000\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"plain": plain, "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "BOM": "\ufeff" + plain, "UTF-16": utf16,
		"comments and empty documents": "# c\n---\n---\n" + plain + "token: # none\n---\n",
		"anchors":                      "driver: &d exec\nzones:\n- *d\n- b\ninsecure: true\nslots: 2000000",
		"JSON":                         `{"driver": "exec", "zones": "exec,b", "insecure": "true", "slots": 2000000}`,
	} {
		got, err := readConfigText(t, content)
		if diff := cmp.Diff(provider.Values{"driver": "exec", "zones": "exec,b", "insecure": "true", "slots": "2000000"}, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadProviderConfigNamesTheFileAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"drivr: exec":                         `unknown field "drivr"; provider p takes driver, zones`,
		"kind: Pod":                           `unknown field "kind"`,
		"slots: 1\nslots: 2":                  "slots",
		`{"slots": 1, "slots": 2}`:            `duplicate field "slots"`,
		"zones:\n\t- a":                       "line 2",
		"- driver":                            "not a map of settings",
		"slots: 1\n---\nslots: 2":             "a second document",
		"driver: {name: exec}":                "driver must be a single value",
		"driver: podman":                      `driver must be one of exec, docker, not "podman"`,
		"keep: 90":                            "keep must be a duration with a unit",
		"token: 0123456":                      "token must be text; put it in quotes",
		"token: {hunter2: x}":                 "token must be a single value",
		"token: \"hunter2\nslots: 1":          "line",
		"token: hunter2\ntoken: hunter2":      "token",
		"token: *hunter2":                     "put the value in quotes",
		"token: !!int hunter2":                "put the value in quotes",
		"token:hunter2":                       "not a map of settings",
		"slots: 1\ntoken=hunter2\nkeep: 1s\n": "line",
	} {
		_, err := readConfigText(t, content)
		if got := fmt.Sprint(err); !strings.Contains(got, "config.yaml: ") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %s, want %q and no credential", content, got, want)
		}
	}
}

func TestSettingFlags(t *testing.T) {
	for name, want := range map[string]string{"pool": "p-pool", "caCert": "p-ca-cert", "clientID": "p-client-id", "tlsCAFile": "p-tls-ca-file"} {
		if got := settingFlag(configured, provider.Setting{Name: name}); got != want {
			t.Errorf("%s has the flag %s, want %s", name, got, want)
		}
	}
	if got := settingFlag(configured, provider.Setting{Name: "token", Secret: true}); got != "" {
		t.Errorf("a credential has the flag %s", got)
	}
}
