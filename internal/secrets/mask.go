// Package secrets masks credentials in text that is printed or saved, and leaves the words around
// them readable. It goes by form, and by the values that a pod is known to hold.
package secrets

import (
	"cmp"
	"slices"
	"strings"
)

// Placeholder stands where a credential was.
const Placeholder = "***"

// Mask hides the credentials that s gives away by their form. It keeps the number of lines.
func Mask(s string) string { return hide(s, find(s)) }

// span is the bytes of a text from one offset up to another.
type span struct{ from, to int }

func (s span) empty() bool { return s.from >= s.to }

// A form finds the credential that a word introduces, or returns an empty span.
type form func(s string, word span) span

var forms = []form{
	urlCredential, dsnPassword, oraclePassword, privateKey, issuedToken, bearerToken, toolPassword, elementValue,
	namedValue, statedValue,
}

// plain rules out most words by a few bytes. It must be false wherever one of the forms can match.
func plain(s string, word span) bool {
	first, length := s[word.from], word.to-word.from
	switch {
	case first == '-', s[word.to-1] == 'N', word.from > 0 && s[word.from-1] == '@', endsLikeName(s[word.from:word.to]):
		return false
	case word.to < len(s) && s[word.to] == ':':
		return length != len("thin") && (word.to+1 == len(s) || s[word.to+1] != '/' && s[word.to+1] != '\\') &&
			length < shortestToken
	case word.to < len(s) && s[word.to] == '=' && unqualified(s[word.from:word.to]) != s[word.from:word.to]:
		return false
	case length == len("bearer"):
		return first != 'b' && first != 'B'
	}
	return length < shortestToken || !tokenStarts[first]
}

// find makes one pass over the words of s.
func find(s string) []span {
	var found []span
	add := func(credential span) {
		if !credential.empty() {
			found = append(found, credential)
		}
	}
	for i := 0; i < len(s); {
		if !wordBytes[s[i]] {
			if s[i] == '\n' {
				add(keyLine(s[:i]))
			}
			i++
			continue
		}
		word := span{i, i + wordBytes.prefix(s[i:])}
		i = word.to
		if plain(s, word) {
			continue
		}
		for _, match := range forms {
			if credential := match(s, word); !credential.empty() {
				add(credential)
				i = max(i, credential.to)
				break
			}
		}
	}
	add(keyLine(s))
	return found
}

func hide(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	out.Grow(len(s))
	done := 0
	for i, credential := range spans {
		if i == 0 || credential.from > done {
			out.WriteString(s[done:credential.from])
			out.WriteString(Placeholder)
		}
		if credential.to > done {
			lines := strings.Count(s[max(done, credential.from):credential.to], "\n")
			out.WriteString(strings.Repeat("\n"+Placeholder, lines))
			done = credential.to
		}
	}
	out.WriteString(s[done:])
	return out.String()
}

// Args masks the words of a command line, in which a flag and its value may be separate words.
func Args(args []string) []string { return Masker{}.Args(args) }

// findInArgs returns the credentials of each word.
func findInArgs(args []string) [][]span {
	found := make([][]span, len(args))
	var tools []string
	for i, arg := range args {
		found[i] = find(arg)
		if program := arg[strings.LastIndexByte(arg, '/')+1:]; passwordFlags[program] != "" {
			tools = append(tools, passwordFlags[program])
		}
		if slices.Contains(tools, attachedFlag) && strings.HasPrefix(arg, "-p") && !harmless(arg[len("-p"):]) {
			found[i] = append(found[i], span{len("-p"), len(arg)})
		}
		if i == 0 || !strings.HasPrefix(args[i-1], "-") || strings.HasPrefix(arg, "-") || harmless(arg) {
			continue
		}
		flag := args[i-1]
		switch strength := strengthOfSetting(flag); {
		case strings.Contains(flag, "="):
		case strength == strong, strength == weak && random(arg), slices.Contains(tools, flag):
			found[i] = append(found[i], span{0, len(arg)})
		case userFlag(flag), namesLogin(flag) && isLogin(arg):
			found[i] = append(found[i], afterUser(arg, span{0, len(arg)}))
		}
		found[i] = slices.DeleteFunc(found[i], span.empty)
	}
	return found
}
