package khjob

import (
	"slices"
	"strings"
	"testing"
)

func TestALiveLogHidesEveryLineOfAPrivateKey(t *testing.T) {
	const begin, end = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
	body := strings.Repeat("QUJDZGVm", 8)
	for name, tc := range map[string]struct{ written, live, atEnd []string }{
		"a short last line": {
			written: []string{"loading", begin, body, "c2hvcnQ=", end, "", "done"},
			live:    []string{"loading", begin, "***", "***", end, "", "done"},
		},
		"two keys that share a line": {
			written: []string{begin, body, "YQ==", end + begin, body, "Yg==", end},
			live:    []string{begin, "***", "***", end + begin, "***", "***", end},
		},
		"a key that is cut short": {
			written: []string{begin, body, "error: bad key"},
			atEnd:   []string{begin, "***", "error: bad key"},
		},
		"a certificate": {
			written: []string{"-----BEGIN CERTIFICATE-----", "c2hvcnQ="},
			live:    []string{"-----BEGIN CERTIFICATE-----", "c2hvcnQ="},
		},
	} {
		var got []string
		m := lineMasker{emit: func(line string) { got = append(got, line) }}
		for _, line := range tc.written {
			m.add(line)
		}
		if !slices.Equal(got, tc.live) {
			t.Errorf("%s: got %q while it was written, want %q", name, got, tc.live)
		}
		got = nil
		m.flush()
		if !slices.Equal(got, tc.atEnd) {
			t.Errorf("%s: got %q at its end, want %q", name, got, tc.atEnd)
		}
	}
}

func TestAKeyThatNeverEndsDoesNotHoldUpTheLog(t *testing.T) {
	var last string
	m := lineMasker{emit: func(line string) { last = line }}
	m.add("-----BEGIN PRIVATE KEY-----")
	for range longestKey / len("tick") {
		m.add("tick")
	}
	m.add("still here")
	if last != "still here" {
		t.Errorf("the last line is %q", last)
	}
}
