package secrets

import (
	"slices"
	"strings"
)

// byteSet is a table, since it is asked about every byte of a log.
type byteSet [256]bool

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

var (
	alphanumeric = setOf(lower + upper + digits)
	wordBytes    = setOf(lower + upper + digits + "_-.")
	base64Bytes  = setOf(lower + upper + digits + "+/=")
	tokenBytes   = setOf(lower + upper + digits + "+/=_-.~")
	pathBytes    = setOf(lower + digits + "/_-.")
	numberBytes  = setOf(digits + ".")
	blanks       = setOf(" \t")
)

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// prefix counts the leading bytes of s that are in the set.
func (set *byteSet) prefix(s string) int {
	for i := range len(s) {
		if !set[s[i]] {
			return i
		}
	}
	return len(s)
}

func (set *byteSet) holds(s string) bool { return set.prefix(s) == len(s) }

// strength is how surely a name says that its value is a credential.
type strength int

const (
	ordinary strength = iota
	weak              // only if the value looks random
	strong
)

// These are endings of names, in lower case and without separators.
var (
	strongEndings = []string{
		"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey",
		"accountkey", "masterkey", "requirepass", "masterauth", "storepass", "keypass", "authorization",
		"secretkeybase",
	}
	weakEndings = []string{
		"key", "keybase", "keydata", "auth", "sig", "signature", "credential", "credentials", "creds", "cookie", "salt",
	}
	// The tokens of language models, and settings that name a Secret.
	innocentEndings = []string{
		"eostoken", "bostoken", "padtoken", "unktoken", "septoken", "masktoken", "pertoken", "firsttoken",
		"pullsecret", "tlssecret", "existingsecret",
	}
)

// lastPairs holds the last two letters of each ending, which rule out most words at once.
var lastPairs = func() (pairs [256]byteSet) {
	for _, ending := range slices.Concat(strongEndings, weakEndings, []string{"pwd", "pw", "pat"}) {
		pairs[ending[len(ending)-2]][ending[len(ending)-1]] = true
	}
	return pairs
}()

const toLower = 'a' - 'A'

func endsLikeName(name string) bool {
	n := len(name)
	return n >= 2 && lastPairs[name[n-2]|toLower][name[n-1]|toLower]
}

func strengthOf(name string) strength {
	if !endsLikeName(name) {
		return ordinary
	}
	var buffer [16]byte
	start := len(buffer)
	for i := len(name) - 1; i >= 0 && start > 0; i-- {
		if alphanumeric[name[i]] {
			start--
			buffer[start] = name[i] | toLower
		}
	}
	ending := buffer[start:]
	endsIn := func(suffix string) bool {
		extra := len(ending) - len(suffix)
		return extra >= 0 && ending[extra] == suffix[0] && string(ending[extra:]) == suffix
	}
	switch {
	case slices.ContainsFunc(strongEndings, endsIn):
		if slices.ContainsFunc(innocentEndings, endsIn) {
			return ordinary
		}
		return strong
	case endsIn("pass") && lastWord(name, len("pass")), endsIn("pwd"), endsIn("pw") && lastWord(name, len("pw")):
		return strong
	case slices.ContainsFunc(weakEndings, endsIn), endsIn("pat") && lastWord(name, len("pat")):
		return weak
	}
	return ordinary
}

// qualifiers follow a name and leave its meaning alone, as in DB_PASSWORD_PROD or TOKEN_B64.
var qualifiers = strings.Fields("prod production staging dev test old new primary secondary ro rw admin value base b")

// unqualified takes a number and a qualifier off the end of a name.
func unqualified(name string) string {
	end := len(name)
	for end > 0 && (numberBytes[name[end-1]] || !alphanumeric[name[end-1]]) {
		end--
	}
	start := end
	for start > 0 && alphanumeric[name[start-1]] {
		start--
	}
	if start > 0 && oneOf(name[start:end], qualifiers...) {
		end = start - 1
	}
	return name[:end]
}

// strengthOfSetting is for what surely names a variable or a flag. In a sentence, auth-token-0 may be a pod.
func strengthOfSetting(name string) strength {
	return max(strengthOf(name), strengthOf(unqualified(name)))
}

// namesLogin reports a name whose value may be user:password.
func namesLogin(name string) bool {
	return slices.ContainsFunc([]string{"auth", "creds", "credentials"}, func(ending string) bool {
		return strings.EqualFold(name[max(len(name)-len(ending), 0):], ending)
	})
}

// lastWord tells DB_PASS and dbPass from "bypass".
func lastWord(name string, length int) bool {
	at := len(name) - length
	return at == 0 || !alphanumeric[name[at-1]] || name[at] < 'a' && name[at-1] >= 'a'
}

// SecretName reports whether the name of a variable, flag, header or field says that it holds a credential.
func SecretName(name string) bool { return strengthOf(name) == strong }

// notValues follow a name in messages and usage texts, where they are the deciding fact.
var notValues = strings.Fields(`true false yes no on off null nil none undefined redacted empty unset set
	required missing invalid expired incorrect wrong unknown unauthorized unauthenticated forbidden denied failed
	timeout eof error invalid_grant invalid_client invalid_token invalid_request access_denied
	is was are must not cannot requires needs has or and to for with when if in instead flag option argument
	string value`)

// harmless reports that what stands in the place of a credential is none.
func harmless(value string) bool {
	for _, reference := range []string{"$(", "${", "{{", "%s", "%v", Placeholder} {
		if strings.HasPrefix(value, reference) {
			return true
		}
	}
	switch {
	case value == "", value[0] == '<' && value[len(value)-1] == '>':
		return true
	case value[0] == '$':
		return wordBytes.holds(value[1:]) && !strings.ContainsAny(value, lower)
	case value[0] == '/':
		return pathBytes.holds(value)
	case strings.HasSuffix(value, "Error"), strings.HasSuffix(value, "Exception"):
		return true
	}
	return oneOf(value, notValues...)
}

func oneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(s) && strings.EqualFold(word, s) })
}

// mixed reports that a value is no word of a sentence, nor a status code.
func mixed(value string) bool {
	if numberBytes.holds(value) {
		return len(value) > len("404") && !strings.Contains(value, ".")
	}
	return strings.ContainsAny(value, digits+"!@#$%^*+")
}

// random reports that a value looks generated. Names such as web-5f7d8c9b6-x2x4q do not.
func random(value string) bool {
	const run, uuid = 16, 36
	if len(value) == uuid && strings.Count(value, "-") == 4 && strings.Trim(value, digits+"abcdef-") == "" {
		return true
	}
	for part := range strings.FieldsFuncSeq(value, separates) {
		if len(part) >= run && strings.ContainsAny(part, digits) && !numberBytes.holds(part) {
			return true
		}
	}
	return len(value) >= 2*run && base64Bytes.holds(value) && allClasses(value)
}

func separates(r rune) bool { return r > 'z' || !alphanumeric[r] }

func allClasses(s string) bool {
	return strings.ContainsAny(s, lower) && strings.ContainsAny(s, upper) && strings.ContainsAny(s, digits)
}
