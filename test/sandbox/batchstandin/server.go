// Package batchstandin is a stand-in for the Azure Batch service, for tests. It is written from the
// service's documents, shares no code with the client, and refuses what they forbid. It has no
// container runtime: a task's command runs as a local process and its image is ignored.
package batchstandin

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// Account is the name of the one account that the stand-in has.
const Account = "standin"

// Server is a running stand-in.
type Server struct {
	// URL is the account's endpoint, Key its access key and Token a bearer token that it accepts.
	URL, Key, Token string

	dir     string
	routes  *http.ServeMux
	running sync.WaitGroup

	mu        sync.Mutex
	http      *http.Server
	pool      Pool
	jobs      map[string]*job
	jobQuota  int
	pageSize  int
	requests  int
	throttled []int
	notBefore map[string]time.Time
	lostReply bool
	misuse    []string
}

// Start serves an account with one pool on a free loopback port until the test ends.
// The test fails if a client broke a rule of the protocol and ExpectMisuse did not claim it.
func Start(t testing.TB, pool Pool) *Server {
	t.Helper()
	s := &Server{
		Key:       base64.StdEncoding.EncodeToString([]byte(rand.Text())),
		Token:     rand.Text(),
		dir:       t.TempDir(),
		pool:      pool,
		jobs:      map[string]*job{},
		jobQuota:  100,
		pageSize:  1000,
		notBefore: map[string]time.Time{},
	}
	s.routes = s.newRoutes()
	port, err := process.FreePort()
	if err == nil {
		s.URL = "http://" + process.Loopback(port)
		err = s.Resume()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Stop()
		s.locked(func() {
			for id := range s.jobs {
				s.removeJob(id)
			}
		})
		s.running.Wait()
		for _, misuse := range s.ExpectMisuse() {
			t.Errorf("Azure Batch stand-in: %s", misuse)
		}
	})
	return s
}

// Resume opens the endpoint, always at the same address.
func (s *Server) Resume() error {
	listener, err := net.Listen("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	s.locked(func() { s.http = server })
	go func() { _ = server.Serve(listener) }()
	return nil
}

// Stop closes the endpoint. Tasks go on running, as they do on a pool's machines.
func (s *Server) Stop() {
	var server *http.Server
	s.locked(func() { server = s.http })
	_ = server.Close()
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// Throttle answers the next requests with these statuses and Retry-After. A retry that comes early is misuse.
func (s *Server) Throttle(statuses ...int) { s.locked(func() { s.throttled = statuses }) }

// LoseNextReply carries out the next POST and then drops the connection.
func (s *Server) LoseNextReply() { s.locked(func() { s.lostReply = true }) }

// SetPageSize shortens the pages of a list.
func (s *Server) SetPageSize(n int) { s.locked(func() { s.pageSize = n }) }

// SetJobQuota limits the account's active jobs.
func (s *Server) SetJobQuota(n int) { s.locked(func() { s.jobQuota = n }) }

// Requests counts the requests so far.
func (s *Server) Requests() (n int) {
	s.locked(func() { n = s.requests })
	return n
}

// ExpectMisuse returns the breaches of protocol so far and forgets them.
func (s *Server) ExpectMisuse() (misuse []string) {
	s.locked(func() { misuse, s.misuse = s.misuse, nil })
	return misuse
}

// refusal is an error reply.
type refusal struct {
	status        int
	code, message string
}

func invalid(code, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

type handler func(http.ResponseWriter, *http.Request) *refusal

func (s *Server) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /pools/{pool}":                         s.getPool,
		"GET /pools/{pool}/nodes":                   s.listNodes,
		"POST /jobs":                                s.createJob,
		"GET /jobs/{job}":                           s.getJob,
		"DELETE /jobs/{job}":                        s.deleteJob,
		"POST /jobs/{job}/tasks":                    s.createTask,
		"GET /jobs/{job}/tasks":                     s.listTasks,
		"GET /jobs/{job}/tasks/{task}":              s.getTask,
		"DELETE /jobs/{job}/tasks/{task}":           s.deleteTask,
		"POST /jobs/{job}/tasks/{task}/terminate":   s.terminateTask,
		"GET /jobs/{job}/tasks/{task}/files/{file}": s.getFile,
		"/": func(http.ResponseWriter, *http.Request) *refusal {
			return invalid("InvalidUri", "The requested URI does not represent any resource on the server.")
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if refused := handle(w, r); refused != nil {
				s.refuse(w, r, refused)
			}
		})
	}
	return mux
}

// ServeHTTP lets a test put the stand-in behind a listener of its own, such as one with TLS.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	for _, check := range []handler{s.authenticate, checkProtocol, s.throttle} {
		if refused := check(w, r); refused != nil {
			s.refuse(w, r, refused)
			return
		}
	}
	s.routes.ServeHTTP(w, r)
	if s.lostReply && r.Method == http.MethodPost {
		s.lostReply = false
		panic(http.ErrAbortHandler)
	}
}

func checkProtocol(_ http.ResponseWriter, r *http.Request) *refusal {
	if version := r.URL.Query().Get("api-version"); version != "2025-06-01" {
		return invalid("InvalidQueryParameterValue", "api-version %q is not served.", version)
	}
	if kind := r.Header.Get("Content-Type"); r.ContentLength != 0 && kind != "application/json; odata=minimalmetadata" {
		return invalid("InvalidHeaderValue", "Content-Type %q is not accepted.", kind)
	}
	return nil
}

func (s *Server) throttle(w http.ResponseWriter, r *http.Request) *refusal {
	const retryAfter = 1
	request := r.Method + " " + r.RequestURI
	if time.Now().Before(s.notBefore[request]) {
		s.misuse = append(s.misuse, request+" was repeated before Retry-After had passed")
	}
	if len(s.throttled) == 0 {
		return nil
	}
	status := s.throttled[0]
	s.throttled = s.throttled[1:]
	s.notBefore[request] = time.Now().Add(retryAfter * time.Second)
	w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
	return &refusal{status, "ServerBusy", "The server is currently unable to receive requests."}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) {
	if refused.status == http.StatusBadRequest {
		s.misuse = append(s.misuse, fmt.Sprintf("%s %s: %s: %s", r.Method, r.URL.Path, refused.code, refused.message))
	}
	message := fmt.Sprintf("%s\nRequestId:%s\nTime:%s", refused.message, rand.Text(), time.Now().UTC().Format(time.RFC3339Nano))
	reply(w, refused.status, object{"code": refused.code, "message": object{"lang": "en-US", "value": message}})
}

// object is a JSON object in a reply.
type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json;odata=minimalmetadata")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
