package errtext

import (
	"slices"
	"strings"
)

// faults are phrases that say what is wrong, where "failed" or "error" only says that something is.
var faults = []string{
	// Access.
	"denied", "not permitted", "not allowed", "forbidden", "unauthorized", "not authorized", "unauthenticated",
	"authentication fail", "authorization", "wrongpass", "noauth", "credential", "expired", "read-only",
	"readonly", "not writable", "wrong ownership", "eacces", "eperm", "erofs", "violat", "disabled",
	// Things that are not there.
	"no such ", "not found", "notfound", "not exist", "n't exist", "non-existent", "cannot find", "can't find",
	"could not find", "couldn't find", "unable to find", "not be found", "missing", "no module", "no match", "enoent",
	"not defined", "undefined", "not set", "not specified", "not provided", "not registered", "not initialized",
	"uninitialized", "not installed", "not configured", "not available", "unavailable", "required", "is empty",
	"unbound variable",
	// The network.
	"refused", "reset by peer", "timed out", "timeout", "deadline exceeded", "unreachable", "no route", "unknownhost",
	"not known", "resolve ", "name resolution", "nxdomain", "getaddrinfo", "already in use", "eaddrinuse", "x509",
	"certificate", "handshake", "could not connect", "cannot connect", "can't connect", "unable to connect",
	// Limits.
	"out of memory", "outofmemory", "cannot allocate", "could not allocate", "no space", "too many ", "too low",
	"too large", "too long", "too small", "too old", "exceed", "insufficient", "not enough", "exhausted", "quota",
	"no ip addresses", "no available", "no free", "failed to assign", "is full", "larger than", "throttl",
	"size reached", "limit reached", "no instance type", "not have known", "not tolerate", "out of resources",
	// Bad input and bad state.
	"invalid", "unknown ", "unrecognized", "unexpected ", "unsupported", "not supported", "incompatible", "mismatch",
	"not match", "must ", "illegal", "malformed", "syntax", "cannot parse", "unmarshal", "corrupt", "wrong ", "bad ",
	"not a directory", "is a directory", "already exists", "already used", "already attached", "already mounted",
	"duplicate", "conflict", "busy", "unable to lock", "locked", "is lost", "nil pointer", "nullpointer",
	"segmentation", "bus error", "out of range", "assert", "input/output error", "exec format",
}

// NamesFault reports whether a message says what is wrong, and not merely that something failed.
func NamesFault(message string) bool { return Mentions(message, faults...) }

// firstFault returns where the first phrase that names a fault starts, or -1.
func firstFault(message string) int {
	message, first := strings.ToLower(message), -1
	for _, phrase := range faults {
		if i := strings.Index(message, phrase); i >= 0 && (first < 0 || i < first) {
			first = i
		}
	}
	return first
}

// Mentions reports whether a message holds any of the phrases, in any case.
func Mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, strings.ToLower(p)) })
}

// After returns what follows the last occurrence of each marker in turn, or all of the message.
func After(message string, markers ...string) string {
	for _, marker := range markers {
		if i := strings.LastIndex(message, marker); i >= 0 {
			message = message[i+len(marker):]
		}
	}
	return strings.TrimSpace(message)
}
