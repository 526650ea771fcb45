package nomad

import (
	"fmt"
	"strings"
)

// dollarMeta is a job's meta key whose value is "$".
const dollarMeta = "kubectl_trio_dollar"

// escapeConfig protects a string in a driver's config, which Nomad reads as an HCL template.
// HCL's own escapes, $${ and %%{, are not undone everywhere, for instance after a carriage return.
// So the whole text becomes one quoted literal that holds no sign on which HCL acts.
func escapeConfig(s string) string {
	if !strings.Contains(s, "${") && !strings.Contains(s, "%{") {
		return s
	}
	var literal strings.Builder
	for _, r := range s {
		if r < ' ' || strings.ContainsRune(`$%"\`, r) {
			fmt.Fprintf(&literal, `\u%04x`, r)
		} else {
			literal.WriteRune(r)
		}
	}
	return `${"` + literal.String() + `"}`
}

func escapeConfigs(words []string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = escapeConfig(word)
	}
	return escaped
}

// escapeEnv protects an environment value. Nomad has no escape there, but it replaces ${NAME} in a
// single pass, so a dollar sign that comes out of a replacement stays.
func escapeEnv(s string) string {
	return strings.ReplaceAll(s, "${", "${NOMAD_META_"+dollarMeta+"}{")
}
