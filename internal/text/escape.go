// Package text keeps strings from the cluster inert where they land, and
// reads and writes the durations that people type.
package text

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal makes s safe to print, keeping its newlines and tabs. Control
// characters, bidirectional overrides and invalid UTF-8 become visible escapes.
func Terminal(s string) string {
	if strings.IndexFunc(s, func(r rune) bool { return steersTerminal(r) || r == utf8.RuneError }) < 0 {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if steersTerminal(r) || (r == utf8.RuneError && size == 1) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

func steersTerminal(r rune) bool {
	if r < utf8.RuneSelf {
		return (r < ' ' && r != '\n' && r != '\t') || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

// Line is Terminal for text that must stay on one line, such as a table cell.
func Line(s string) string {
	if strings.Contains(s, "\n") || strings.Contains(s, "\t") {
		s = lineBreaks.Replace(s)
	}
	return Terminal(s)
}

// Truncate cuts s to at most limit characters, ending in "..." if it was cut.
func Truncate(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-3, 0)]) + "..."
}

// Shell quotes s as one word of a POSIX shell command.
func Shell(s string) string {
	if s != "" && strings.IndexFunc(s, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("@%+=:,./_-", r) }) < 0 {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Command joins words into a shell command, quoting those that need it.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Shell(word)
	}
	return strings.Join(quoted, " ")
}

// FileName turns s into one path element that cannot leave its directory. A
// name that had to change gets a hash, so that two names never collide.
func FileName(s string) string {
	const longest = 180
	safe := strings.Map(func(r rune) rune {
		if alphanumeric(r) || strings.ContainsRune("._-", r) {
			return r
		}
		return '_'
	}, s)
	safe = strings.Trim(safe[:min(len(safe), longest)], ".")
	if safe == s && s != "" {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%s-%x", safe, sum[:4])
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
