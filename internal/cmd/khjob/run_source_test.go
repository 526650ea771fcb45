package khjob

import "testing"

func TestNameOfImage(t *testing.T) {
	for image, want := range map[string]string{
		"busybox": "busybox",
		"registry.example.com:5000/team/HTTP_check:v1.2@sha256:0123": "http-check",
		"___": "check",
	} {
		if got := nameOfImage(image); got != want {
			t.Errorf("nameOfImage(%q) = %q, want %q", image, got, want)
		}
	}
}
