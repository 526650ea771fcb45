package files

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
)

var (
	newline = []byte("\n")
	colour  = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	fence   = regexp.MustCompile("^\\s*(```|~~~\\w*\\s*$|\\{(code|noformat)[:}])")
	// prompt matches a typed command, or a prompt at which nothing was typed.
	prompt = regexp.MustCompile(`^(?:[^"'{]{0,160}[$#%>❯➜✗)] *| *)(?:sudo )?(?:(?:microk8s|k3s|minikube) )?` +
		`(?:kubectl|kubectl\.exe|oc|k|kc|helm|cat) (\S.*)` +
		`|^(?:\S+@\S.*|PS .*|\[.*\]|~.*)?[$#%>❯] *\r?\n?$`)
	anyKey = regexp.MustCompile(`^(- +)?["']?[a-z]\w*["']? *:(\s|$)|^[-&!?{\[]`)
	topKey = regexp.MustCompile(
		`^(- +)?(apiVersion|kind|metadata|items|action|addressType|object):(\s|$)|^\{ *(apiVersion|kind):`)
	jsonStart  = regexp.MustCompile(`^[\[{\s]+("|[\]}]|$)`)
	nameField  = regexp.MustCompile(`^Name:(\s|\x{a0})+\S`)
	quotable   = regexp.MustCompile(`^(apiVersion:|kind:|Name:\s|\{\s*$|\{.*"kind")`)
	objectKey  = regexp.MustCompile(`\bapiVersion"?: *"?[\w./-]+"?,?\s*$`)
	apiVersion = []byte("apiVersion:")
	// fieldAfterCR tells lines that end in CR from the states of a progress bar.
	fieldAfterCR = regexp.MustCompile(`\r[> \t]*"?(kind|Namespace)"?:`)
)

// longestPart is the most of a line that is in memory at once.
const longestPart = 64 << 10

// scanLines yields lines that end in LF, and a long one in parts. A lone CR is a line end too, from
// where it is seen to be one up to the next LF. Elsewhere it stays, since logs redraw their progress bars with it.
func scanLines(r io.Reader) *bufio.Scanner {
	first, endsInCR := true, false
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, longestPart)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		var length int
		if endsInCR {
			length = bytes.IndexAny(data, "\r\n") + 1
		} else {
			length = bytes.IndexByte(data, '\n') + 1
		}
		if len(data) == 0 || length == 0 && !atEOF && len(data) < longestPart {
			return 0, nil, nil
		}
		line := data[:cmp.Or(length, len(data))]
		// A log follows a command or a frame, so the first line is never part of one.
		if !endsInCR && hasInnerCR(line) && (first || fieldAfterCR.Match(line)) {
			endsInCR, line = true, line[:bytes.IndexByte(line, '\r')+1]
		}
		first = false
		switch last := len(line) - 1; {
		case line[last] == '\n':
			endsInCR = false
		case line[last] == '\r' && endsInCR:
			line[last] = '\n'
		}
		return len(line), line, nil
	})
	return lines
}

func hasInnerCR(line []byte) bool {
	return bytes.IndexByte(line, '\r') >= 0 && bytes.IndexByte(bytes.TrimSpace(line), '\r') >= 0
}

// unquote takes the mark off the lines of a quoted object or description.
func (p *paste) unquote(line []byte) []byte {
	rest, marked := bytes.CutPrefix(line, []byte(">"))
	rest = bytes.TrimPrefix(rest, []byte(" "))
	inLog := p.section == inFramedLog || p.section == inTypedLog
	p.quoted = marked && !inLog && (p.quoted || quotable.Match(rest))
	if p.quoted {
		return rest
	}
	return line
}
