package secrets

import (
	"regexp"
	"strings"
)

// namedValue finds the value after a name such as "password". The less that the punctuation looks
// like a setting, the more must the value look like a credential, so that "failed to get token:
// connection refused" stays whole.
func namedValue(s string, word span) span {
	name := s[word.from:word.to]
	strength := strengthOf(name)
	if name[0] == '-' || strings.HasPrefix(s[word.to:], "=") {
		strength = strengthOfSetting(name)
	}
	if strength == ordinary {
		return span{}
	}
	at, how := separatorAfter(s, word)
	if how == unrelated {
		return span{}
	}
	value, quoted := valueAt(s, at)
	if how != adjacent && strings.HasSuffix(strings.ToLower(name), "authorization") {
		header := value
		if strings.HasPrefix(s[at:], "[") && !quoted { // as Go prints the headers of a request
			header, _ = valueAt(s, at+1)
		}
		if token := afterScheme(s, header); !token.empty() {
			value, how = token, assigned
		}
	}
	text := s[value.from:value.to]
	var credential bool
	inPath := word.from > 0 && s[word.from-1] == '/'
	switch {
	case harmless(text):
	case strength == weak && how == assigned && namesLogin(name) && isLogin(text):
		return afterUser(s, value)
	case strength == weak || inPath:
		credential = how != adjacent && random(text) && !strings.Contains(text, ":")
	case how == assigned:
		credential = true
	case how == labelled && strings.EqualFold(name, "token"):
		credential = mixed(text) && len(text) > len("http401")
	case how == labelled && !oneOf(name, "secret", "pass", "authorization"): // as often the subject of a message
		credential = quoted || mixed(text) || endsField(s[value.to:])
	case how == labelled:
		credential = random(text) || mixed(text) && !pathBytes.holds(text) && name != "PASS"
	case strings.EqualFold(name, "password"):
		credential = quoted || mixed(text)
	default:
		credential = random(text) && !strings.Contains(text, "/")
	}
	if !credential {
		return span{}
	}
	return value
}

var (
	verb         = regexp.MustCompile(`^ (?:is|was):? +`)
	passwordName = regexp.MustCompile(`(?i)pass(?:word|wd|phrase)$`)
	// encodings follow "is" in messages about a password, and look like one.
	encodings = strings.Fields("non base32 base64 base64url utf8 utf16 latin1 md5 sha1 sha256 sha512 scram argon2 argon2id pbkdf2")
)

// statedValue finds the value of "password is hunter2". It leaves a plain word, which may be the
// deciding fact, as in "password is incorrect".
func statedValue(s string, word span) span {
	const shortest = 6
	name := s[word.from:word.to]
	if !SecretName(name) {
		return span{}
	}
	link := verb.FindString(ahead(s, word.to))
	if link == "" {
		return span{}
	}
	value, quoted := valueAt(s, word.to+len(link))
	text := strings.TrimRight(s[value.from:value.to], "!")
	firstWord := text[:alphanumeric.prefix(text)]
	switch {
	case len(text) < shortest, harmless(text), strings.Contains(text, " "):
	case oneOf(firstWord, notValues...), oneOf(firstWord, encodings...):
	case random(text) && !strings.ContainsAny(text, "/:"):
		return value
	case !passwordName.MatchString(name):
	case numberBytes[text[0]] && !quoted && !endsField(s[value.to:]): // an amount, such as "100000 seconds old"
	case quoted, mixed(text):
		return value
	}
	return span{}
}

// afterScheme returns the credential of an Authorization header's value.
func afterScheme(s string, value span) span {
	scheme := before(s[value.from:value.to], " ")
	if !oneOf(scheme, "basic", "bearer", "token", "apikey", "negotiate") {
		return span{}
	}
	token, _ := valueAt(s, min(value.from+len(scheme)+1, len(s)))
	return token
}

// relation is what the punctuation between a name and what follows says about them.
type relation int

const (
	unrelated relation = iota
	adjacent           // token abc, and host-name:port
	labelled           // token: abc
	assigned           // token=abc, "token": "abc", --token abc
)

// valueField joins the name and the value of a variable in JSON, in YAML and as Go prints it.
var valueField = regexp.MustCompile(`^\s{0,40},?\s{0,40}\\?["']?[Vv]alue\\?["']?: ?`)

// separatorAfter returns where the value of a name starts.
func separatorAfter(s string, word span) (int, relation) {
	name := s[word.from:word.to]
	closing := quoteAt(s, word.to)
	at := word.to + len(closing)
	if field := valueField.FindString(ahead(s, at)); field != "" {
		return at + len(field), assigned
	}
	gap := blanks.prefix(s[at:])
	at += gap
	skip := func(mark string) int { return at + len(mark) + blanks.prefix(s[at+len(mark):]) }
	switch rest := s[at:]; {
	case strings.HasPrefix(rest, "=>"):
		return skip("=>"), assigned
	case strings.HasPrefix(rest, "=="):
		return at, unrelated
	case strings.HasPrefix(rest, "=") && gap == 0:
		return at + 1, assigned
	case strings.HasPrefix(rest, "="):
		return skip("="), labelled // also a line of source code in a stack trace
	case strings.HasPrefix(rest, ":"):
		start := skip(":")
		switch {
		case closing != "" && quoteAt(s, start) != "":
			return start, assigned
		case closing == "" && start == at+1 && (strings.ContainsAny(name, "-.") || word.from > 0 && s[word.from-1] == ':'):
			return start, adjacent
		}
		return start, labelled
	case name[0] == '-' && closing != "" && strings.HasPrefix(rest, ","):
		at = skip(",")
	case gap == 0 || closing != "":
		return at, unrelated
	}
	if name[0] != '-' {
		return at, adjacent
	}
	// Usage texts follow a flag with another, or with its name in capitals.
	next, _ := valueAt(s, at)
	text := s[next.from:next.to]
	if strings.HasPrefix(text, "-") || strings.Trim(text, upper+"_") == "" && strengthOf(text) != ordinary {
		return at, unrelated
	}
	return at, assigned
}

// quoteAt returns the quote at an offset, with the backslash that it has inside a JSON string.
func quoteAt(s string, at int) string {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if strings.HasPrefix(s[at:], quote) {
			return quote
		}
	}
	return ""
}

// nextSetting starts the following setting of a query or a connection string.
var nextSetting = regexp.MustCompile(`[&;,][A-Za-z][\w.-]{0,40}[=:]|\\[nr"]`)

// valueAt returns the value that starts at an offset, without its quotes.
func valueAt(s string, at int) (value span, quoted bool) {
	for _, wrapper := range []string{"b", "[", "Some("} { // Python's bytes, a list, Rust's option
		if strings.HasPrefix(s[at:], wrapper) && quoteAt(s, at+len(wrapper)) != "" {
			at += len(wrapper)
			break
		}
	}
	if quote := quoteAt(s, at); quote != "" {
		start := at + len(quote)
		end := start
		for end < len(s) && s[end] != '\n' && !strings.HasPrefix(s[end:], quote) {
			if s[end] == '\\' && end+1 < len(s) && s[end+1] != '\n' {
				end++
			}
			end++
		}
		return span{start, end}, true
	}
	const stops = " \t\r\n\"'`"
	text := before(ahead(s, at), stops)
	if len(text) == reach {
		return span{at, at + reach + tokenBytes.prefix(s[at+reach:])}, false
	}
	if braced, _, closed := strings.Cut(text, "};"); closed && strings.HasPrefix(braced, "{") {
		return span{at + 1, at + len(braced)}, true // ODBC's quotes
	}
	if next := nextSetting.FindStringIndex(s[at:min(at+len(text)+1, len(s))]); next != nil {
		text = text[:next[0]]
	}
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "&") {
		return span{at, at}, false // a structure, whose fields have names of their own
	}
	return span{at, at + len(strings.TrimRight(text, ",;.:)]}"))}, false
}

// endsField reports that no more words of a sentence follow.
func endsField(rest string) bool {
	rest = rest[blanks.prefix(rest):]
	next := rest[wordBytes.prefix(ahead(rest, 0)):]
	return rest == "" || strings.ContainsRune("\r\n}]", rune(rest[0])) || strings.HasPrefix(rest, `\n`) ||
		len(next) < len(rest) && len(next) > 1 && next[0] == ':' && next[1] != ' '
}
