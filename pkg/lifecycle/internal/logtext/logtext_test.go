package logtext

import "testing"

func TestTelling(t *testing.T) {
	for _, c := range []struct{ name, log, want string }{
		{"timestamps and CRLF", "2026-03-01T12:00:00.1Z loading\r\n2026-03-01T12:00:01Z no input\r\n\r\n", "no input"},
		{"an error before the goodbye", "ERROR cannot bind :80\nshutting down\nbye\n", "ERROR cannot bind :80"},
		{"an error long ago", "error: retrying\n1\n2\n3\n4\n5\ndone\n", "done"},
		{"colours", "\x1b[31mfatal: no config\x1b[0m\n", "fatal: no config"},
		{"Go", "up\npanic: nil map\n\ngoroutine 1 [running]:\nmain.f(0x1)\n\t/a.go:1\nmain.main()\n\t/a.go:9 +0x1d\nexit status 2\n", "panic: nil map"},
		{"Python", "Traceback (most recent call last):\n  File \"a.py\", line 1\n    raise error\nKeyError: 'HOME'\n", "KeyError: 'HOME'"},
		{"Java", "Exception in thread \"main\" a.Wrapper: x\n\tat a.B(B.java:1)\nCaused by: java.io.IOException: full\n\tat a.C(C.java:2)\n\t... 3 more\n", "Caused by: java.io.IOException: full"},
		{"Node", "Error: Cannot find module 'x'\n    at load (a.js:1)\n  code: 'MODULE_NOT_FOUND'\n}\n\nNode.js v20.1.0\n", "Error: Cannot find module 'x'"},
		{"a removed container", "unable to retrieve container logs for containerd://abc", ""},
		{"nothing", "", ""},
	} {
		lines := Lines(c.log)
		if got := Telling(lines); got != c.want || len(Excerpt(lines)) > 3 {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
