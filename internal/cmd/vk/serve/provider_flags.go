package serve

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// providerFlags are --config and a flag for each setting of each provider.
type providerFlags struct {
	providers []provider.Definition
	config    string
	flags     *pflag.FlagSet
}

// addProviderFlags hides the settings' flags from help: there are dozens, and
// `providers NAME` lists those that matter to one provider.
func (p Program) addProviderFlags(cmd *cobra.Command) *providerFlags {
	f := &providerFlags{providers: p.Providers, flags: cmd.Flags()}
	f.flags.StringVar(&f.config, "config", "", "Flat YAML file with the provider's settings")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json")
	for _, def := range p.Providers {
		for _, s := range def.Settings {
			name := settingFlag(def, s)
			if name == "" {
				continue
			}
			if s.Type == provider.Bool {
				f.flags.Bool(name, false, s.Usage)
			} else {
				f.flags.String(name, "", s.Usage)
			}
			_ = f.flags.MarkHidden(name)
		}
	}
	return f
}

// settingFlag is empty for a credential, which a process listing would show.
func settingFlag(def provider.Definition, s provider.Setting) string {
	if s.Secret {
		return ""
	}
	var name strings.Builder
	name.WriteString(def.Name + "-")
	letters := []rune(s.Name)
	for i, r := range letters {
		// A word starts at a capital that follows or precedes a small letter: clientID, tlsCAFile.
		beforeSmall := i+1 < len(letters) && unicode.IsLower(letters[i+1])
		if i > 0 && unicode.IsUpper(r) && (beforeSmall || !unicode.IsUpper(letters[i-1])) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

// resolve returns def's settings from the flags, the file, the environment and the defaults.
func (f *providerFlags) resolve(def provider.Definition) (provider.Values, error) {
	if def.Unavailable != "" {
		return nil, fmt.Errorf("provider %s is not available: %s", def.Name, def.Unavailable)
	}
	given := provider.Values{}
	if f.config != "" {
		var err error
		if given, err = readProviderConfig(def, f.config); err != nil {
			return nil, err
		}
	}
	for _, owner := range f.providers {
		for _, s := range owner.Settings {
			flag := f.flags.Lookup(settingFlag(owner, s))
			if flag == nil || !flag.Changed {
				continue
			}
			if owner.Name != def.Name {
				return nil, cli.Usagef("--%s is a setting of provider %s, not of %s", flag.Name, owner.Name, def.Name)
			}
			if err := s.Check(flag.Value.String()); err != nil {
				return nil, cli.Usagef("--%s %w", flag.Name, err)
			}
			given[s.Name] = flag.Value.String()
		}
	}
	return def.Resolve(given, os.Getenv)
}
