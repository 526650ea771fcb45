package batchstandin

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"
)

type nameValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type jobSpec struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName,omitempty"`
	Priority    int    `json:"priority"`
	PoolInfo    struct {
		PoolID string `json:"poolId"`
	} `json:"poolInfo"`
	Metadata []nameValue `json:"metadata,omitempty"`
}

type job struct {
	jobSpec
	State string `json:"state"`
	tasks []*task
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// decode refuses unknown, repeated and wrongly capitalised properties.
func decode(r *http.Request, into any) *refusal {
	const maxBody = 1 << 20
	data, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if len(data) == maxBody {
		return &refusal{http.StatusRequestEntityTooLarge, "RequestBodyTooLarge", "The request body is too large and exceeds the maximum permissible limit."}
	}
	var strict []error
	if err == nil {
		strict, err = strictjson.UnmarshalStrict(data, into)
	}
	if err != nil || len(strict) > 0 {
		return invalid("InvalidRequestBody", "The specified Request Body is not syntactically valid: %v %v", err, strict)
	}
	return nil
}

func checkNames(id, displayName string) *refusal {
	if !validID.MatchString(id) {
		return invalid("InvalidPropertyValue", "id %q must be 1 to 64 letters, digits, hyphens and underscores.", id)
	}
	if len([]rune(displayName)) > 1024 {
		return invalid("InvalidPropertyValue", "displayName is longer than 1024 characters.")
	}
	return nil
}

func (s *Server) createJob(w http.ResponseWriter, r *http.Request) *refusal {
	var spec jobSpec
	if refused := decode(r, &spec); refused != nil {
		return refused
	}
	if refused := checkNames(spec.ID, spec.DisplayName); refused != nil {
		return refused
	}
	switch {
	case spec.PoolInfo.PoolID == "":
		return invalid("MissingRequiredProperty", "poolInfo.poolId is required.")
	case s.jobs[strings.ToLower(spec.ID)] != nil:
		return &refusal{http.StatusConflict, "JobExists", "The specified job already exists."}
	case len(s.jobs) >= s.jobQuota:
		return &refusal{http.StatusConflict, "ActiveJobAndScheduleQuotaReached", "Active job and job schedule quota for the account has been reached."}
	}
	s.jobs[strings.ToLower(spec.ID)] = &job{jobSpec: spec, State: "active"}
	w.WriteHeader(http.StatusCreated)
	return nil
}

func (s *Server) findJob(r *http.Request) (*job, *refusal) {
	if j := s.jobs[strings.ToLower(r.PathValue("job"))]; j != nil {
		return j, nil
	}
	return nil, &refusal{http.StatusNotFound, "JobNotFound", "The specified job does not exist."}
}

func (s *Server) findJobOfTasks(r *http.Request) (*job, *refusal) {
	j, refused := s.findJob(r)
	if refused == nil && j.State == "deleting" {
		return nil, &refusal{http.StatusConflict, "JobBeingDeleted", "The specified job has been marked for deletion."}
	}
	return j, refused
}

// BeginDeletingJobs leaves every job in the state that a deletion takes a while to get through.
func (s *Server) BeginDeletingJobs() {
	s.locked(func() {
		for _, j := range s.jobs {
			j.State = "deleting"
		}
	})
}

func (s *Server) getJob(w http.ResponseWriter, r *http.Request) *refusal {
	j, refused := s.findJob(r)
	if refused == nil {
		reply(w, http.StatusOK, j)
	}
	return refused
}

func (s *Server) deleteJob(w http.ResponseWriter, r *http.Request) *refusal {
	j, refused := s.findJob(r)
	if refused == nil {
		s.removeJob(strings.ToLower(j.ID))
		w.WriteHeader(http.StatusAccepted)
	}
	return refused
}

func (s *Server) removeJob(id string) {
	for _, t := range s.jobs[id].tasks {
		t.complete(nil, taskEnded)
	}
	delete(s.jobs, id)
}

// Jobs gives the ids of the account's jobs.
func (s *Server) Jobs() (ids []string) {
	s.locked(func() { ids = slices.Sorted(maps.Keys(s.jobs)) })
	return ids
}

// CompleteJobs ends every job, as `az batch job stop` does.
func (s *Server) CompleteJobs() {
	s.locked(func() {
		for _, j := range s.jobs {
			j.State = "completed"
			for _, t := range j.tasks {
				t.complete(nil, taskEnded)
			}
		}
	})
}
