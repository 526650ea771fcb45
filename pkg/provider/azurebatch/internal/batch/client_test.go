package batch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// replying returns a client whose every request goes to handle.
func replying(t *testing.T, handle http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	endpoint, err := ParseEndpoint(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return New(Options{Endpoint: endpoint, Key: &SharedKey{account: "account", key: []byte("key")}})
}

func TestStringToSign(t *testing.T) {
	const date = "Tue, 29 Jul 2014 21:49:13 GMT"
	get := httptest.NewRequest(http.MethodGet, "/jobs?timeout=20&api-version=2014-04-01.1.0", nil)
	post := httptest.NewRequest(http.MethodPost, "/jobs/j/tasks/t/terminate?%24select=a%2Cb", nil)
	post.Header.Set("ocp-range", "bytes=0-1")
	for req, want := range map[*http.Request]string{
		// This is the example in the service's page on authentication.
		get:  "GET\n\n\n\n\n\n\n\n\n\n\n\nocp-date:" + date + "\n/myaccount/jobs\napi-version:2014-04-01.1.0\ntimeout:20",
		post: "POST\n\n\n0\n\n\n\n\n\n\n\n\nocp-date:" + date + "\nocp-range:bytes=0-1\n/myaccount/jobs/j/tasks/t/terminate\n$select:a,b",
	} {
		req.Header.Set("ocp-date", date)
		if got := stringToSign("myaccount", req); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"a.example":            "https://a.example",
		"https://a.example/":   "https://a.example",
		"http://127.0.0.1:1":   "http://127.0.0.1:1",
		"http://a.example":     "",
		"https://u@a.example":  "",
		"https://a.example/to": "",
	} {
		if got, err := ParseEndpoint(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("ParseEndpoint(%q) = %v, %v", text, got, err)
		}
	}
}

func TestNextPageIsAskedOfTheEndpoint(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a signed request went to another host") }))
	defer other.Close()
	client := replying(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("$skiptoken") {
			_, _ = io.WriteString(w, `{"value":[{"id":"b"}]}`)
			return
		}
		_, _ = io.WriteString(w, `{"value":[{"id":"a"}],"odata.nextLink":"`+other.URL+`/jobs/j/tasks?$skiptoken=b"}`)
	})
	if tasks, err := client.ListTasks(t.Context(), "j"); len(tasks) != 2 || err != nil {
		t.Errorf("got %v, %v", tasks, err)
	}
}

func TestOtherRepliesAreNotAnEmptyList(t *testing.T) {
	for _, body := range []string{"", "<html>Sign in</html>"} {
		client := replying(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		if _, err := client.ListTasks(t.Context(), "j"); err == nil {
			t.Errorf("the reply %q passed for a list", body)
		}
	}
}

func TestErrorLeavesOutEchoedValues(t *testing.T) {
	client := replying(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code":"InvalidPropertyValue","message":{"lang":"en-US","value":"Bad value.\nRequestId:1"},
			"values":[{"key":"PropertyName","value":"value"},{"key":"PropertyValue","value":"hunter2"}]}`, http.StatusBadRequest)
	})
	err := client.CreateTask(t.Context(), "j", TaskSpec{})
	if !HasCode(err, "InvalidPropertyValue") || !strings.HasSuffix(err.Error(), "Bad value. (PropertyName: value)") {
		t.Errorf("got %v", err)
	}
}
