package files

import (
	"bytes"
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
)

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
