package text

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTerminal(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 梨\n\t\"q\" \\": "plain é 梨\n\t\"q\" \\",
		"\x1b]0;title\a":        `\x1b]0;title\a`,
		"over\rwrite\b":         `over\rwrite\b`,
		"\u009b2J \u202eevil":   `\u009b2J \u202eevil`,
		"\x9b2J \ufffd":         `\x9b2J ` + "\ufffd",
	} {
		if got := Terminal(in); got != want {
			t.Errorf("Terminal(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestShellGivesTheShellTheSameWord(t *testing.T) {
	for _, word := range []string{"", "a=b,c/d", "two words", "it's", "$(echo x) `echo y` $HOME", "a;b|c&d>e", "*", "~", "line\nbreak", `\`} {
		got, err := exec.Command("sh", "-c", Command("printf", "%s", word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}

func TestFileNameStaysInItsDirectoryAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"web-0", "", ".", "..", "../x", ".._x", "a/b", `a\b`, "a_b", "/etc/passwd"} {
		got := FileName(name)
		if !filepath.IsLocal(got) || filepath.Base(got) != got || got == "." || seen[got] {
			t.Errorf("FileName(%q) = %q", name, got)
		}
		seen[got] = true
	}
	if !seen["web-0"] {
		t.Error("a harmless name was changed")
	}
}

func TestParseDuration(t *testing.T) {
	for in, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "7d": 7 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := ParseDuration(in); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", in, got, err, want)
		}
	}
	for _, in := range []string{"", "15", "1.5", "-1s", "1d-1h", "d", "1w", "1d5", "NaNd", "1e3d", "999999999d", "15 m"} {
		if got, err := ParseDuration(in); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", in, got)
		}
	}
}

func FuzzSqueezeAgreesWithFields(f *testing.F) {
	for _, seed := range []string{"", " ", "a", "a b", "a b ", " a b", "a  b", "a b  ", "a\tb\n", "a\u00a0b", "a\u0085", "é b", "a\x7f \xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got, want := Squeeze(s), strings.Join(strings.Fields(s), " "); got != want {
			t.Errorf("Squeeze(%q) = %q, want %q", s, got, want)
		}
	})
}
