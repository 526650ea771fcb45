package serve

import (
	"strings"
	"testing"
)

func FuzzProviderConfig(f *testing.F) {
	f.Add("driver: &d exec\nzones: [*d, b]\ninsecure: true\nslots: 20\nkeep: 1d\ntoken: abc\n")
	f.Add(`{"driver": "exec", "zones": "a,b", "token": null}`)
	f.Fuzz(func(t *testing.T, content string) {
		values, err := readConfigText(t, content)
		if err != nil && !strings.Contains(err.Error(), "config.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, setting := range configured.Settings {
			if value := values[setting.Name]; value != "" && setting.Check(value) != nil {
				t.Errorf("%s is accepted as %q", setting.Name, value)
			}
		}
	})
}
