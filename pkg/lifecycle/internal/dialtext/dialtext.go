// Package dialtext reads which host a program says that it could not reach.
package dialtext

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

// Kind is how a call failed.
type Kind int

// The kinds.
const (
	// Unreachable is a call that nothing answered.
	Unreachable Kind = iota
	// Unresolved is a name that DNS does not know.
	Unresolved
)

// Failure is a call that did not get through.
type Failure struct {
	Kind Kind
	// Addresses holds what may be the host that was called, the likeliest first.
	Addresses []Address
}

// Address is a host, with its port or 0.
type Address struct {
	Host string
	Port int32
	// IP is set if the host is no name.
	IP bool
	// Sure is set if the words around the host say that it is one.
	Sure bool
}

var (
	unresolved = []string{
		"no such host", "unknownhost", "unknown host", "enotfound", "not known", "could not translate host",
		"not resolve", "n't resolve", "unable to resolve", "failed to resolve", "bad address", "host not found", "nxdomain",
		"unknown mysql server host", "unknown server host", "no address associated", "failed to lookup address",
		"nameresolutionerror", "no resolvable", "dns resolution failed", "name resolver error",
	}
	unreachable = []string{
		"refused", "timed out", "timeout", "deadline exceeded", "no route to host", "unreachable", "not connect",
		"n't connect", "unable to connect", "failed to connect", "error connecting", "connection error", "connectionerror",
		"no healthy upstream", "no endpoints", "unavailable", "no response", "not reach", "n't reach", "waiting for",
		"name resolution", "eai_again", "server misbehaving", "connect: operation not permitted",
	}
	// answered marks a failure in which the other side did speak.
	answered = []string{"authentication", "access denied", "unauthorized", "x509", "certificate"}
)

const name = `([a-z](?:[a-z0-9.-]*[a-z0-9])?)`

var (
	// named finds a host by the words before it.
	named = regexp.MustCompile(`(?i)(?:://(?:[^\s/@]*@)?|\blookup |UnknownHostException: |ENOTFOUND |EAI_AGAIN |` +
		`\bhost(?: ?name)?(?:[=:] ?["']?| ["'])|upstream "|bad address '|server at ["']|server on '|resolve ["']|can't find )` +
		name + `(?::(\d{1,5}))?`)
	withPort  = regexp.MustCompile(`(?:^|[\s"'(=\[,])` + name + `(?:/[\d.]*(?:<unresolved>)?)?:(\d{2,5})\b`)
	inCluster = regexp.MustCompile(`\b([a-z0-9][a-z0-9.-]*\.svc\b(?:\.[a-z0-9.-]*[a-z])?)\.?(?::(\d{1,5}))?`)
	spoken    = regexp.MustCompile(`(?i)\b(?:connect(?:ing|ion)? to|waiting for|reach) (?:service |host )?["']?` + name + `()`)
	numeric   = regexp.MustCompile(`(\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f:]+\])(?::(\d{1,5}))?`)
	lonePort  = regexp.MustCompile(`(?i)\bport[ =:]+(\d{1,5})\b`)
	// sourceFile looks like a host with a port, as in "main.go:45".
	sourceFile = regexp.MustCompile(`\.(?:go|py|[cm]?js|ts|java|kt|scala|rb|rs|cc?|cpp|h|php|cs|exs?|erl|sh|ya?ml|conf|cfg)$`)
)

// Parse reads a message. If that names no host, the lines before it may say what was being called.
func Parse(message string, before []string) (Failure, bool) {
	var f Failure
	switch {
	case errtext.Mentions(message, unresolved...):
		f.Kind = Unresolved
	case !errtext.Mentions(message, unreachable...), errtext.Mentions(message, answered...):
		return f, false
	}
	f.Addresses = addresses(message, f.Kind)
	for _, line := range slices.Backward(before) {
		if f.Addresses == nil && errtext.Mentions(line, "connecting", "dialing", "waiting for") {
			f.Addresses = addresses(line, f.Kind)
		}
	}
	return f, f.Addresses != nil
}

func addresses(message string, kind Kind) []Address {
	const most = 4
	var found []Address
	add := func(a Address, port string) {
		if m := lonePort.FindStringSubmatch(message); port == "" && m != nil {
			port = m[1]
		}
		number, _ := strconv.ParseUint(port, 10, 16)
		a.Port = int32(number)
		if i := slices.IndexFunc(found, func(b Address) bool { return a.Host == b.Host }); i < 0 {
			found = append(found, a)
		} else if found[i].Port == 0 {
			found[i].Port = a.Port
		}
	}
	for _, pattern := range []*regexp.Regexp{named, inCluster, withPort, spoken} {
		for _, m := range pattern.FindAllStringSubmatch(message, most) {
			host := strings.ToLower(m[1])
			if host != "localhost" && !sourceFile.MatchString(host) {
				add(Address{Host: host, Sure: pattern != spoken}, m[2])
			}
		}
	}
	// Where a name was not found, the only address in the message is that of the resolver.
	for _, m := range numeric.FindAllStringSubmatch(message, most) {
		ip, err := netip.ParseAddr(strings.Trim(m[1], "[]"))
		if err == nil && kind == Unreachable && ip.IsGlobalUnicast() {
			add(Address{Host: ip.String(), IP: true, Sure: true}, m[2])
		}
	}
	// A resolver that does not answer is at fault, whatever it was asked.
	if i := slices.IndexFunc(found, func(a Address) bool { return a.IP && a.Port == 53 }); i >= 0 {
		return found[i : i+1]
	}
	return found[:min(len(found), most)]
}
