package logtext

import (
	"os"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

type example struct {
	name, log string
	checks    []string
	kind      Kind
}

func examples(t testing.TB) []example {
	data, err := os.ReadFile("testdata/logs.txt")
	if err != nil {
		t.Fatal(err)
	}
	var out []example
	for _, part := range strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n=== ")[1:] {
		head, log, _ := strings.Cut(part, "\n\n")
		lines := strings.Split(head, "\n")
		e := example{name: lines[0], checks: lines[1:], log: strings.ReplaceAll(log, `\r`, "\r"), kind: Fault}
		if strings.HasSuffix(e.name, "(NoFault)") {
			e.kind = NoFault
		} else if strings.HasSuffix(e.name, "(Consequence)") {
			e.kind = Consequence
		}
		out = append(out, e)
	}
	return out
}

func TestExplain(t *testing.T) {
	for _, e := range examples(t) {
		got := Explain(Lines(e.log))
		for _, check := range e.checks {
			text := check[2:]
			holds := map[byte]bool{'=': got.Line == text, '+': strings.Contains(got.Line, text), '-': !strings.Contains(got.Line, text)}
			if !holds[check[0]] || got.Kind != e.kind {
				t.Errorf("%s: want %q of kind %d, got %q of kind %d", e.name, check, e.kind, got.Line, got.Kind)
			}
		}
	}
}

func TestTheKubeletsTimestampsAndColoursChangeNothing(t *testing.T) {
	for _, e := range examples(t) {
		const stamp = "2026-03-01T12:00:00.1Z \x1b[31m"
		dressed := stamp + strings.ReplaceAll(e.log, "\n", "\x1b[0m\r\n"+stamp)
		if got, want := Explain(Lines(dressed)).Line, Explain(Lines(e.log)).Line; got != want {
			t.Errorf("%s: got %q, want %q", e.name, got, want)
		}
	}
}

func TestAPanicIsFoundAboveAThousandGoroutines(t *testing.T) {
	log := "fatal error: concurrent map writes\n" + strings.Repeat("\ngoroutine 7 [select]:\nmain.f(0x1)\n\t/a.go:1 +0x1\n", 1000)
	if got := Explain(Lines(log)).Line; got != "fatal error: concurrent map writes" {
		t.Errorf("got %q", got)
	}
}

func TestHowFarBackAnExceptionCounts(t *testing.T) {
	log := "KeyError: 'x'\n" + strings.Repeat("step done\n", 60)
	if got := Explain(Lines(log)); got.Kind != NoFault || got.Line != "step done" || got.Earlier != "KeyError: 'x'" {
		t.Errorf("with no sign that it mattered: %+v", got)
	}
	if got := Explain(Lines(log + "errors.ChildFailedError:\n")); got.Kind != Fault || got.Line != "KeyError: 'x'" {
		t.Errorf("with a launcher's report: %+v", got)
	}
}

func TestAnExcuseIsNoLog(t *testing.T) {
	for text, want := range map[string]bool{
		"unable to retrieve container logs for containerd://abc":                                               true,
		`Error from server (BadRequest): previous terminated container "app" in pod "web" not found` + "\n":    true,
		"Defaulted container \"app\" out of: app, proxy\nError from server (NotFound): pods \"web\" not found": true,
		`Error from server (Forbidden): secrets is forbidden: User "x" cannot list resource "secrets"`:         false,
	} {
		if got := Lines(text) == nil; got != want {
			t.Errorf("%s: dropped is %t", text, got)
		}
	}
}

func FuzzExplain(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.log)
	}
	f.Add("2026-06-10 11:58:19 \xff\xff\xff[info]\tx") // a change of case makes it longer
	f.Fuzz(func(t *testing.T, log string) {
		got := Explain(Lines(log))
		if len(got.Line) > errtext.Limit || strings.Contains(got.Line, "\n") || len(got.Excerpt) > 3 {
			t.Fatalf("%q gives %+v", log, got)
		}
	})
}
