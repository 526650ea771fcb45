package provider

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Definition describes a provider to the command line.
type Definition struct {
	// Name is the value of --provider: lower-case letters and digits.
	Name string
	// Summary is at most 60 characters, for a table.
	Summary string
	// Caveat, if set, is shown in help and whenever the provider is used.
	Caveat string
	// Unavailable, if set, says why this build cannot use the provider.
	Unavailable string
	Settings    []Setting
	// PollInterval is the time between calls to List when nothing prompts one.
	// The default is one second.
	PollInterval time.Duration
	// Open checks the settings and returns the provider for one node. It
	// changes nothing in the backend and succeeds while the backend is down:
	// Info reports that. The context covers only the call.
	Open func(ctx context.Context, opts Options) (Provider, error)
}

// Options is what a provider is opened with.
type Options struct {
	// Node is the node's name, for people who look at the backend.
	Node string
	// Owner is 16 lower-case hex digits that stand for this node of this
	// cluster, the same after a restart. Mark all work in the backend with it.
	// The node removes whatever List returns that no pod accounts for, and
	// another cluster may have a node of the same name on the same backend.
	Owner string
	// Index is the node's number among those that this process serves.
	Index    int
	Settings Values
}

// Setting is one key of a provider's flat YAML config. A flag outranks the
// file, which outranks the environment, which outranks Default.
type Setting struct {
	// Name is the key, in lowerCamelCase. For provider nomad, the key caCert
	// has the flag --nomad-ca-cert.
	Name  string
	Usage string
	Type  SettingType
	// Default is spelt as on the command line.
	Default string
	// Env lists environment variables; the first that is set counts.
	Env []string
	// Choices, if set, are the only values allowed.
	Choices  []string
	Required bool
	// Secret settings have no flag and are never printed.
	Secret bool
}

// SettingType is the type of a setting's value.
type SettingType int

// The types of setting. A List is a YAML sequence or comma-separated text.
// A Path is a String that names a file to read, which `kubectl vk create` ships to the node.
const (
	String SettingType = iota
	Bool
	Int
	Duration
	List
	Path
)

// Check reports whether value, spelt as on the command line, suits s.
func (s Setting) Check(value string) error {
	var err error
	var want string
	switch s.Type {
	case Bool:
		_, err = strconv.ParseBool(value)
		want = "true or false"
	case Int:
		_, err = strconv.Atoi(value)
		want = "a whole number"
	case Duration:
		_, err = text.ParseDuration(value)
		want = "a duration with a unit, such as 90s"
	case String, List, Path:
	}
	if len(s.Choices) > 0 {
		want = "one of " + strings.Join(s.Choices, ", ")
	}
	switch {
	case err == nil && (len(s.Choices) == 0 || slices.Contains(s.Choices, value)):
		return nil
	case s.Secret:
		return fmt.Errorf("must be %s", want)
	default:
		return fmt.Errorf("must be %s, not %q", want, value)
	}
}

// Values holds checked settings by name, spelt as on the command line. Its
// methods return the zero value for a setting that is not set.
type Values map[string]string

// Resolve checks the given settings and fills in the rest from getenv, which
// may be nil, and from the defaults.
func (d Definition) Resolve(given Values, getenv func(string) string) (Values, error) {
	for name := range given {
		if !slices.ContainsFunc(d.Settings, func(s Setting) bool { return s.Name == name }) {
			return nil, fmt.Errorf("provider %s has no setting %q", d.Name, name)
		}
	}
	values := Values{}
	for _, s := range d.Settings {
		value, source := s.lookUp(given, getenv)
		if value == "" {
			if s.Required {
				return nil, fmt.Errorf("provider %s needs the setting %s (%s)", d.Name,
					strings.Join(append([]string{s.Name}, s.Env...), " or $"), s.Usage)
			}
			continue
		}
		if err := s.Check(value); err != nil {
			return nil, fmt.Errorf("provider %s: %s %w", d.Name, source, err)
		}
		values[s.Name] = value
	}
	return values, nil
}

func (s Setting) lookUp(given Values, getenv func(string) string) (value, source string) {
	if value, ok := given[s.Name]; ok {
		return value, s.Name
	}
	for _, name := range s.Env {
		if getenv != nil && getenv(name) != "" {
			return getenv(name), "$" + name
		}
	}
	return s.Default, s.Name
}

// String returns a String setting.
func (v Values) String(name string) string { return v[name] }

// Bool returns a Bool setting.
func (v Values) Bool(name string) bool {
	b, _ := strconv.ParseBool(v[name])
	return b
}

// Int returns an Int setting.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(v[name])
	return n
}

// Duration returns a Duration setting.
func (v Values) Duration(name string) time.Duration {
	d, _ := text.ParseDuration(v[name])
	return d
}

// List returns a List setting.
func (v Values) List(name string) []string {
	var items []string
	for item := range strings.SplitSeq(v[name], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
