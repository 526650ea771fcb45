package endpoint

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// LogLine is a line of the node's own log.
type LogLine struct {
	Time time.Time
	Text string
}

var errLimitReached = errors.New("limitBytes reached")

// parameters reads a query, and keeps the first value that is wrong.
type parameters struct {
	url.Values
	err error
}

func (p *parameters) flag(name string) bool {
	set, _ := strconv.ParseBool(p.Get(name))
	return set
}

func (p *parameters) count(name string) *int {
	if p.Get(name) == "" {
		return nil
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < 0 {
		p.err = fmt.Errorf("%s must be a number of at least 0", name)
	}
	return &n
}

func (p *parameters) time(name string) time.Time {
	if p.Get(name) == "" {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, p.Get(name))
	if err != nil {
		p.err = fmt.Errorf("%s must be an RFC 3339 time", name)
	}
	return t
}

func (n Node) containerLogs(w http.ResponseWriter, r *http.Request) {
	query := parameters{Values: r.URL.Query()}
	opts := provider.LogOptions{
		Follow: query.flag("follow"), Timestamps: query.flag("timestamps"), Tail: query.count("tailLines"),
		Since: query.time("sinceTime"),
	}
	if seconds := query.count("sinceSeconds"); seconds != nil {
		opts.Since = time.Unix(time.Now().Unix()-int64(*seconds), 0)
	}
	out := &logWriter{w: w, remaining: query.count("limitBytes"), flush: opts.Follow}
	if stream := query.Get("stream"); stream != "" && stream != "All" {
		query.err = errors.New("a virtual node cannot separate stdout from stderr")
	}
	if query.err != nil {
		http.Error(w, query.err.Error(), http.StatusBadRequest)
		return
	}
	view, c := n.findContainer(w, r)
	if c == nil {
		return
	}
	id := c.Current
	switch {
	case query.flag("previous") && c.Previous == nil:
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", c.Name, view.Pod.Name),
			http.StatusBadRequest)
		return
	case query.flag("previous"):
		id = c.Previous
	case c.State == provider.Waiting:
		http.Error(w, fmt.Sprintf("container %q in pod %q %s", c.Name, view.Pod.Name, c.WaitingFor), http.StatusBadRequest)
		return
	}

	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if slices.Contains(c.Unstarted, *id) {
		return
	}
	if opts.Follow && id == c.Current && c.State == provider.Running {
		// The caller waits for the headers, however quiet the container is.
		_, _ = out.Write(nil)
	}
	err := n.Provider.Logs(r.Context(), *id, opts, out)
	switch {
	case err == nil, errors.Is(err, errLimitReached), out.full():
	case out.begun:
		// A broken reply keeps the caller from taking part of the log for all of it.
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	default:
		message := fmt.Sprintf("unable to retrieve container logs for %s: %s", id, view.Redact(err.Error()))
		http.Error(w, message, http.StatusBadRequest)
	}
}

type logWriter struct {
	w http.ResponseWriter
	// remaining is nil without a limit.
	remaining    *int
	flush, begun bool
}

func (l *logWriter) full() bool { return l.remaining != nil && *l.remaining == 0 }

func (l *logWriter) Write(p []byte) (int, error) {
	l.begun = true
	if l.remaining != nil {
		p = p[:min(len(p), *l.remaining)]
		*l.remaining -= len(p)
	}
	n, err := l.w.Write(p)
	if err == nil && l.flush {
		err = http.NewResponseController(l.w).Flush()
	}
	if err == nil && l.full() {
		err = errLimitReached
	}
	return n, err
}

// ownLog answers the node log query, which knows one service.
func (n Node) ownLog(w http.ResponseWriter, r *http.Request) {
	query := parameters{Values: r.URL.Query()}
	since, until, tail := query.time("sinceTime"), query.time("untilTime"), query.count("tailLines")
	pattern, err := regexp.Compile(query.Get("pattern"))
	if query.Get("query") != "kubelet" {
		err = errors.New("a virtual node has one log: ask for query=kubelet")
	}
	if err := errors.Join(err, query.err); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	lines := slices.DeleteFunc(n.Log(), func(l LogLine) bool {
		return l.Time.Before(since) || !until.IsZero() && l.Time.After(until) || !pattern.MatchString(l.Text)
	})
	if tail != nil {
		lines = lines[max(len(lines)-*tail, 0):]
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for _, line := range lines {
		_, _ = io.WriteString(w, line.Text+"\n")
	}
}
