package batchstandin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// The provider's tests prove little unless the stand-in refuses what the service would.
func TestStrictness(t *testing.T) {
	s := Start(t, DefaultPool())
	task := func(id, more string) string {
		return `{"id":"` + id + `","commandLine":"true","containerSettings":{"imageName":"x"}` + more + `}`
	}
	for _, c := range []struct {
		path, body, header, value, want string
	}{
		{path: "/jobs", body: `{"id":"j","poolInfo":{"poolId":"pool"}}`},
		{body: task("a", "")},
		{body: task("A", ""), want: "TaskExists"},
		{body: task("a.b", ""), want: "InvalidPropertyValue"},
		{body: task(strings.Repeat("a", 65), ""), want: "InvalidPropertyValue"},
		{body: task("b", `,"displayName":"`+strings.Repeat("a", 1025)+`"`), want: "InvalidPropertyValue"},
		{body: task("b", `,"metadata":[]`), want: "InvalidRequestBody"},
		{body: task("b", `,"requiredSlots":17`), want: "InvalidPropertyValue"},
		{body: `{"id":"b","commandLine":"true"}`, want: "InvalidPropertyValue"},
		{body: task("b", strings.Repeat(" ", 1<<20)), want: "RequestBodyTooLarge"},
		{body: task("b", ""), header: "Content-Type", value: "application/json", want: "InvalidHeaderValue"},
		{body: task("b", ""), header: "ocp-date", value: "Tue, 29 Jul 2014 21:49:13 GMT", want: "AuthenticationFailed"},
		{body: task("b", ""), header: "Authorization", value: "SharedKey standin:AAAA", want: "AuthenticationFailed"},
	} {
		if c.path == "" {
			c.path = "/jobs/j/tasks"
		}
		r := httptest.NewRequest(http.MethodPost, c.path+"?api-version=2025-06-01", strings.NewReader(c.body))
		r.Header.Set("Content-Type", "application/json; odata=minimalmetadata")
		r.Header.Set("ocp-date", time.Now().UTC().Format(http.TimeFormat))
		r.Header.Set(c.header, c.value)
		r.Header.Add("Authorization", "SharedKey standin:"+s.signature(r))
		w := httptest.NewRecorder()
		s.ServeHTTP(w, r)
		if got := w.Body.String(); !strings.Contains(got, c.want) || (w.Code == http.StatusCreated) != (c.want == "") {
			t.Errorf("%.80s: got %d %s, want %q", c.body, w.Code, got, c.want)
		}
	}
	if misuse := s.ExpectMisuse(); len(misuse) != 7 {
		t.Errorf("recorded %d breaches: %q", len(misuse), misuse)
	}
}
