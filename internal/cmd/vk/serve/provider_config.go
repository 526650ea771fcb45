package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// quotedValue is an error's text from where it begins to quote the file, other than for a key.
var quotedValue = regexp.MustCompile(`(?s)(line \d+: |anchor |cannot decode |invalid map key:? )["'*\x60].*`)

// readProviderConfig returns the settings that a flat YAML or JSON file gives.
func readProviderConfig(def provider.Definition, path string) (provider.Values, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := document.Split(path, data)
	switch {
	case err != nil:
		// The parser quotes a value that it takes for an alias or a tag, as it would a password such as *x.
		problem := quotedValue.ReplaceAllString(strings.TrimPrefix(err.Error(), path),
			"${1}(not shown; put the value in quotes)")
		return nil, errors.New(path + problem)
	case len(documents) == 0:
		return provider.Values{}, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("%s: line %d: a second document; a provider's config is one map of settings",
			path, documents[1].Line)
	case !bytes.HasPrefix(documents[0].JSON, []byte("{")):
		return nil, fmt.Errorf("%s: not a map of settings; write one \"key: value\" a line", path)
	}
	var fields map[string]json.RawMessage
	if err := document.Decode(documents[0].JSON, &fields); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := provider.Values{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		i := slices.IndexFunc(def.Settings, func(s provider.Setting) bool { return s.Name == key })
		if i < 0 {
			return nil, fmt.Errorf("%s: unknown field %q; provider %s takes %s",
				path, key, def.Name, strings.Join(settingNames(def), ", "))
		}
		if string(fields[key]) == "null" {
			continue
		}
		value, err := settingText(def.Settings[i], fields[key])
		if err == nil && value != "" {
			err = def.Settings[i].Check(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %w", path, key, err)
		}
		values[key] = value
	}
	return values, nil
}

func settingNames(def provider.Definition) []string {
	var names []string
	for _, s := range def.Settings {
		names = append(names, s.Name)
	}
	return names
}

// settingText spells a value from the file as a flag would. Errors never quote it: it may be a credential.
func settingText(s provider.Setting, raw json.RawMessage) (string, error) {
	var value string
	var items []string
	switch {
	case json.Unmarshal(raw, &value) == nil:
		return value, nil
	case s.Type == provider.List && json.Unmarshal(raw, &items) == nil:
		if slices.ContainsFunc(items, func(item string) bool { return strings.Contains(item, ",") }) {
			return "", errors.New("has an item with a comma in it")
		}
		return strings.Join(items, ","), nil
	case s.Type != provider.List && (raw[0] == '{' || raw[0] == '['):
		return "", errors.New("must be a single value; the file is flat")
	case s.Type == provider.String || s.Type == provider.List || s.Type == provider.Path:
		// YAML has already turned 010 into 8 and no into false.
		return "", errors.New("must be text; put it in quotes")
	default:
		return string(raw), nil
	}
}
