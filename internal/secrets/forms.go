package secrets

import "strings"

// reach bounds every search around a word, which keeps masking linear in the text.
const reach = 1024

func ahead(s string, at int) string { return s[at:min(at+reach, len(s))] }

func behind(s string, at int) string { return s[max(at-reach, 0):at] }

func before(s, stops string) string {
	if i := strings.IndexAny(s, stops); i >= 0 {
		return s[:i]
	}
	return s
}

// urlCredential finds the password of scheme://user:password@host, or a token in the user's place.
func urlCredential(s string, scheme span) span {
	start := scheme.to + len("://")
	if strings.HasPrefix(s[scheme.to:], `:\/\/`) { // as PHP writes it in JSON
		start = scheme.to + len(`:\/\/`)
	} else if !strings.HasPrefix(s[scheme.to:], "://") {
		return span{}
	}
	url := before(ahead(s, start), " \t\r\n\"`")
	if next := strings.Index(url, "://"); next >= 0 {
		url = url[:next]
	}
	if path, found := strings.CutPrefix(url, "hooks.slack.com/services/"); found {
		return span{start + len(url) - len(path), start + len(url)}
	}
	authority := before(url, "/")
	end := strings.LastIndexByte(authority, '@')
	user, afterColon, hasColon := strings.Cut(authority, ":")
	if end < 0 && hasColon && !strings.HasPrefix(user, "[") && !numberBytes.holds(before(afterColon, ",?;')")) {
		end = strings.IndexByte(url, '@') // that was no port, but a password with a slash in it
	}
	switch {
	case end < 0 || strings.HasPrefix(url[end:], "@sha256:"):
		return span{}
	case hasColon && len(user) < end && !random(user):
		return afterUser(s, span{start, start + end})
	case random(url[:end]):
		return span{start, start + end}
	}
	return span{}
}

// afterUser finds the password of user:password.
func afterUser(s string, pair span) span {
	user, password, found := strings.Cut(s[pair.from:pair.to], ":")
	if !found || harmless(password) || numberBytes.holds(user+password) {
		return span{} // 1000:1000 is a user and a group
	}
	return span{pair.to - len(password), pair.to}
}

// dsnPassword finds the password of user:password@host:port, and of user:password@tcp(host), the form of
// Go's MySQL driver.
func dsnPassword(s string, word span) span {
	if word.from == 0 || s[word.from-1] != '@' {
		return span{}
	}
	port, hasPort := strings.CutPrefix(s[word.to:], ":")
	hasPort = hasPort && port != "" && numberBytes[port[0]] && !oneOf(s[word.from:word.to], "sha256", "sha512")
	if !hasPort && !strings.HasPrefix(s[word.from:], "tcp(") {
		return span{}
	}
	end := word.from - 1
	pair := behind(s, end)
	pair = pair[strings.LastIndexAny(pair, " \t\n\"'")+1:]
	if hasPort && (!isLogin(pair) || strings.Contains(pair, "/")) {
		return span{}
	}
	return afterUser(s, span{end - len(pair), end})
}

// isLogin tells user:password from host:port.
func isLogin(pair string) bool {
	_, password, _ := strings.Cut(pair, ":")
	return mixed(password) && !numberBytes.holds(password) && !strings.ContainsAny(password, ":/")
}

// oraclePassword finds the password of jdbc:oracle:thin:user/password@host.
func oraclePassword(s string, word span) span {
	if !strings.HasSuffix(s[:word.to], "oracle:thin") || !strings.HasPrefix(s[word.to:], ":") {
		return span{}
	}
	login, _, closed := strings.Cut(before(ahead(s, word.to), " \t\r\n"), "@")
	_, password, _ := strings.Cut(login, "/")
	if !closed || harmless(password) {
		return span{}
	}
	return span{word.to + len(login) - len(password), word.to + len(login)}
}

// elementValue finds the text of an XML element such as <password>.
func elementValue(s string, word span) span {
	name := s[word.from:word.to]
	if word.from == 0 || s[word.from-1] != '<' || !strings.HasPrefix(s[word.to:], ">") || !SecretName(name) {
		return span{}
	}
	value, _, closed := strings.Cut(before(ahead(s, word.to+1), "\n"), "</"+name)
	if !closed || harmless(value) {
		return span{}
	}
	return span{word.to + 1, word.to + 1 + len(value)}
}

// privateKey finds the body of a PEM key, which may be cut short or have a log's stamp on each line.
func privateKey(s string, word span) span {
	const mark, longest = "-----", 16 << 10
	if s[word.to-1] != 'N' || !strings.HasSuffix(s[word.from:word.to], mark+"BEGIN") {
		return span{}
	}
	label, _, closed := strings.Cut(before(ahead(s, word.to), "\n"), mark)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	start := word.to + len(label) + len(mark)
	body, _, ended := strings.Cut(s[start:min(start+longest, len(s))], mark+"END")
	if !ended {
		body = keyLines(body)
	}
	trimmed := strings.TrimLeft(body, " \r\n")
	start += len(body) - len(trimmed)
	return span{start, start + len(strings.TrimRight(trimmed, " \r\n"))}
}

// keyLines returns the start of s up to the end of its base64, so that an error after it survives.
func keyLines(s string) string {
	const shortest, stamp = 20, 40
	end := 0
	for at := 0; at < len(s) && at-end < stamp+shortest; at++ {
		run := base64Bytes.prefix(s[at:])
		at += run
		if run >= shortest {
			end = at
		}
	}
	return s[:end]
}

// keyLine finds a full line of a PEM or OpenSSH key at the end of s, for a key whose header was cut off.
func keyLine(s string) span {
	const pem, openSSH = 64, 70
	end := len(strings.TrimSuffix(s, "\r"))
	start := end
	for start > 0 && end-start <= openSSH && base64Bytes[s[start-1]] {
		start--
	}
	if end-start != pem && end-start != openSSH || start > 0 && !strings.ContainsRune(" \n", rune(s[start-1])) {
		return span{}
	}
	line := s[start:end]
	if !allClasses(line) || !random(strings.ReplaceAll(line, "/", " ")) {
		return span{}
	}
	return span{start, end}
}

// tokenPrefixes are those of JWTs and of the tokens that well-known services issue.
var tokenPrefixes = strings.Fields(`eyJ AKIA ASIA AIza ya29. ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glrt- hf_ hvs.
	xoxb- xoxp- xoxa- xapp- sk- sk_live_ sk_test_ rk_live_ npm_ pypi- dckr_pat_ nvapi- SG.`)

var tokenStarts = func() (starts byteSet) {
	for _, prefix := range tokenPrefixes {
		starts[prefix[0]] = true
	}
	return starts
}()

const shortestToken = 20

func issuedToken(s string, word span) span {
	if word.to-word.from < shortestToken {
		return span{}
	}
	token := strings.TrimRight(s[word.from:word.to], ".")
	for _, prefix := range tokenPrefixes {
		// Names such as hf_hub_download_timeout and sk-learn-server-5f7d8c9b6 are in lower case.
		if rest, found := strings.CutPrefix(token, prefix); found && (strings.ContainsAny(rest, upper) || random(rest)) {
			return span{word.from, word.from + len(token)}
		}
	}
	return span{}
}

func bearerToken(s string, word span) span {
	if word.to-word.from != len("bearer") || !strings.EqualFold(s[word.from:word.to], "bearer") {
		return span{}
	}
	const longWord = 16
	token := nextToken(s, word.to)
	value := s[token.from:token.to]
	if !mixed(value) && (len(value) < longWord || strings.HasSuffix(value, "=")) {
		return span{} // "bearer token", or a challenge such as error_description="..."
	}
	return token
}

// nextToken returns the token that follows blanks.
func nextToken(s string, at int) span {
	start := at + blanks.prefix(s[at:])
	if start == at {
		return span{}
	}
	return span{start, start + tokenBytes.prefix(s[start:])}
}

// attachedFlag stands for MySQL's -pPASSWORD.
const attachedFlag = "-pPASSWORD"

// passwordFlags are the short flags that take a password, by the program or subcommand before them.
var passwordFlags = map[string]string{
	"mysql": attachedFlag, "mysqladmin": attachedFlag, "mysqldump": attachedFlag, "mariadb": attachedFlag,
	"redis-cli": "-a", "valkey-cli": "-a", "sshpass": "-p", "login": "-p", "mongo": "-p", "mongosh": "-p", "sqlcmd": "-P",
}

func userFlag(flag string) bool { return flag == "-u" || flag == "--user" || flag == "--proxy-user" }

// toolPassword finds a password after a flag whose name does not give it away.
func toolPassword(s string, word span) span {
	flag := s[word.from:word.to]
	if flag[0] != '-' || len(flag) < len("-p") || !userFlag(flag) && !strings.ContainsRune("apP", rune(flag[1])) {
		return span{}
	}
	value, _ := valueAt(s, word.to+blanks.prefix(s[word.to:]))
	if userFlag(flag) {
		return afterUser(s, value)
	}
	command := behind(s, word.from)
	for program := range strings.FieldsSeq(command[strings.LastIndexAny(command, "\n;|&")+1:]) {
		switch passwordFlags[program[strings.LastIndexAny(program, `/"'[`)+1:]] {
		case attachedFlag:
			value, _ = valueAt(s, word.from+len("-p"))
			if flag[1] != 'p' {
				continue
			}
		case flag:
		default:
			continue
		}
		if !harmless(s[value.from:value.to]) {
			return value
		}
	}
	return span{}
}
