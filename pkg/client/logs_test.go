package client

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// quietContainer writes one line before it is followed and one ten minutes later, and then exits.
// A proxy ends each stream after ten seconds.
func quietContainer(cut error) standIn {
	began := time.Now()
	last := began.Add(10 * time.Minute)
	return func(r *http.Request) (*http.Response, error) {
		if !strings.HasSuffix(r.URL.Path, "/log") {
			pod := numberedPod(0)
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main"}}
			if time.Since(last) > time.Minute {
				pod.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{}
			}
			return jsonReply(&pod)
		}
		since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("sinceTime"))
		var log string
		if first := began.Add(-time.Minute); r.URL.Query().Get("tailLines") != "0" && !first.Before(since) {
			log = first.Format(time.RFC3339Nano) + " first\n"
		}
		end := cut
		if time.Now().After(last) {
			log, end = log+last.Format(time.RFC3339Nano)+" last\n", io.EOF
		}
		return reply(http.StatusOK, "text/plain", io.MultiReader(strings.NewReader(log), idle{iotest.ErrReader(end)}))
	}
}

type idle struct{ then io.Reader }

func (i idle) Read(p []byte) (int, error) {
	time.Sleep(10 * time.Second)
	return i.then.Read(p)
}

func TestAFollowedLogOutlivesAProxyThatCutsIdleStreams(t *testing.T) {
	for _, cut := range []error{io.EOF, io.ErrUnexpectedEOF} {
		for onlyNew, want := range map[bool][]string{false: {"first", "last"}, true: {"last"}} {
			synctest.Test(t, func(t *testing.T) {
				var got []string
				opts := LogOptions{Container: "main", Follow: true, OnlyNew: onlyNew}
				err := quietContainer(cut).connect(t, Options{}).Logs(t.Context(), Ref{Namespace: "ns", Name: "pod-0"}, opts, func(line LogLine) error {
					got = append(got, line.Text)
					return nil
				})
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("cut with %v, only new %t: read %q, %v", cut, onlyNew, got, err)
				}
			})
		}
	}
}

func TestNodeLog(t *testing.T) {
	const fileOnly = "\noptions present and query resolved to log files for kubelet\ntry without specifying options\n"
	for _, tc := range []struct {
		withOptions, without string
		want                 []string
		err                  error
	}{
		{withOptions: "b\nc\n", want: []string{"b", "c"}},
		{withOptions: fileOnly, without: "a\r\nb\r\nc", want: []string{"b", "c"}},
		{withOptions: "<!doctype html>\n<pre>", err: ErrNoLogQuery},
		{withOptions: "\nlog not found for kubelet\n", err: ErrNoKubeletLog},
		{withOptions: "-- No entries --\n", err: ErrNoKubeletLog},
	} {
		c := standIn(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("tailLines") {
				return reply(http.StatusOK, "text/plain", strings.NewReader(tc.withOptions))
			}
			return reply(http.StatusOK, "text/plain", strings.NewReader(tc.without))
		}).connect(t, Options{})
		if got, err := c.NodeLog(t.Context(), "n", 2); !slices.Equal(got, tc.want) || !errors.Is(err, tc.err) {
			t.Errorf("%q: got %q, %v", tc.withOptions, got, err)
		}
	}
}
