package batchstandin

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TaskSpec is a task as a client sent it.
type TaskSpec struct {
	ID                string  `json:"id"`
	DisplayName       string  `json:"displayName"`
	CommandLine       *string `json:"commandLine"`
	ContainerSettings *struct {
		ImageName           string `json:"imageName"`
		ContainerRunOptions string `json:"containerRunOptions"`
		WorkingDirectory    string `json:"workingDirectory"`
		Mounts              *[]struct {
			Source   string `json:"source"`
			ReadOnly bool   `json:"isReadOnly"`
		} `json:"containerHostBatchBindMounts"`
		Registry *struct {
			Server   string `json:"registryServer"`
			Username string `json:"username"`
			Password string `json:"password"`
		} `json:"registry"`
	} `json:"containerSettings"`
	EnvironmentSettings []nameValue `json:"environmentSettings"`
	RequiredSlots       int         `json:"requiredSlots"`
	UserIdentity        struct {
		AutoUser struct {
			Scope          string `json:"scope"`
			ElevationLevel string `json:"elevationLevel"`
		} `json:"autoUser"`
	} `json:"userIdentity"`
}

type task struct {
	TaskSpec
	launch launch

	state                                   string
	created, changed, started, ended, moved time.Time
	exitCode                                *int
	failure                                 object
	requeues                                int

	// machine, dir and process belong to the latest run.
	machine int
	dir     string
	process *os.Process
}

func (s *Server) checkTask(spec TaskSpec) *refusal {
	user := spec.UserIdentity.AutoUser
	container := spec.ContainerSettings
	switch {
	case spec.CommandLine == nil:
		return invalid("MissingRequiredProperty", "commandLine is required.")
	case (container == nil) != s.pool.NoContainers:
		return invalid("InvalidPropertyValue", "containerSettings must be given exactly when the pool has a container configuration.")
	case container != nil && container.ImageName == "":
		return invalid("MissingRequiredProperty", "containerSettings.imageName is required.")
	case container != nil && !slices.Contains([]string{"", "taskWorkingDirectory", "containerImageDefault"}, container.WorkingDirectory):
		return invalid("InvalidPropertyValue", "workingDirectory %q is unknown.", container.WorkingDirectory)
	case !slices.Contains([]string{"", "task", "pool"}, user.Scope), !slices.Contains([]string{"", "admin", "nonadmin"}, user.ElevationLevel):
		return invalid("InvalidPropertyValue", "autoUser %v is unknown.", user)
	case spec.RequiredSlots < 0 || spec.RequiredSlots > s.pool.SlotsPerNode:
		return invalid("InvalidPropertyValue", "requiredSlots %d does not fit a node.", spec.RequiredSlots)
	}
	return checkNames(spec.ID, spec.DisplayName)
}

func (j *job) indexOf(id string) int {
	return slices.IndexFunc(j.tasks, func(t *task) bool { return strings.EqualFold(t.ID, id) })
}

func (s *Server) createTask(w http.ResponseWriter, r *http.Request) *refusal {
	var spec TaskSpec
	j, refused := s.findJobOfTasks(r)
	if refused = cmp.Or(refused, decode(r, &spec)); refused != nil {
		return refused
	}
	if refused := s.checkTask(spec); refused != nil {
		return refused
	}
	launch, err := parseLaunch(spec)
	switch {
	case err != nil:
		return invalid("InvalidPropertyValue", "%v", err)
	case j.State == "completed":
		return &refusal{http.StatusConflict, "JobCompleted", "The specified job is already in a completed state."}
	case j.indexOf(spec.ID) >= 0:
		return &refusal{http.StatusConflict, "TaskExists", "The specified task already exists."}
	}
	spec.RequiredSlots = max(spec.RequiredSlots, 1)
	now := time.Now()
	j.tasks = append(j.tasks, &task{TaskSpec: spec, launch: launch, state: "active", created: now, changed: now})
	s.schedule()
	w.WriteHeader(http.StatusCreated)
	return nil
}

func (s *Server) findTask(r *http.Request) (*job, *task, *refusal) {
	j, refused := s.findJobOfTasks(r)
	if refused != nil {
		return nil, nil, refused
	}
	if i := j.indexOf(r.PathValue("task")); i >= 0 {
		return j, j.tasks[i], nil
	}
	return nil, nil, &refusal{http.StatusNotFound, "TaskNotFound", "The specified task does not exist."}
}

func (s *Server) getTask(w http.ResponseWriter, r *http.Request) *refusal {
	_, t, refused := s.findTask(r)
	if refused == nil {
		reply(w, http.StatusOK, t.render(r.URL.Query().Get("$select")))
	}
	return refused
}

func (s *Server) listTasks(w http.ResponseWriter, r *http.Request) *refusal {
	j, refused := s.findJobOfTasks(r)
	if refused != nil {
		return refused
	}
	query := r.URL.Query()
	tasks := slices.SortedFunc(slices.Values(j.tasks), func(a, b *task) int { return strings.Compare(a.ID, b.ID) })
	tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.ID < query.Get("$skiptoken") })
	body := object{}
	if len(tasks) > s.pageSize {
		query.Set("$skiptoken", tasks[s.pageSize].ID)
		body["odata.nextLink"] = s.URL + r.URL.Path + "?" + query.Encode()
		tasks = tasks[:s.pageSize]
	}
	page := make([]object, len(tasks))
	for i, t := range tasks {
		page[i] = t.render(query.Get("$select"))
	}
	body["value"] = page
	reply(w, http.StatusOK, body)
	return nil
}

func (s *Server) terminateTask(w http.ResponseWriter, r *http.Request) *refusal {
	_, t, refused := s.findTask(r)
	if refused != nil {
		return refused
	}
	if t.state == "completed" {
		return &refusal{http.StatusConflict, "TaskCompleted", "The specified task is already in a completed state."}
	}
	t.complete(nil, taskEnded)
	s.schedule()
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) deleteTask(w http.ResponseWriter, r *http.Request) *refusal {
	j, t, refused := s.findTask(r)
	if refused != nil {
		return refused
	}
	t.complete(nil, taskEnded)
	j.tasks = slices.DeleteFunc(j.tasks, func(other *task) bool { return other == t })
	s.schedule()
	w.WriteHeader(http.StatusOK)
	return nil
}

// render gives the task's properties, or those named in a $select clause.
func (t *task) render(selected string) object {
	info := object{"retryCount": 0, "requeueCount": t.requeues}
	for name, at := range map[string]time.Time{"startTime": t.started, "endTime": t.ended, "lastRequeueTime": t.moved} {
		if !at.IsZero() {
			info[name] = at.UTC()
		}
	}
	if t.exitCode != nil {
		info["exitCode"] = *t.exitCode
	}
	if t.failure != nil {
		info["result"], info["failureInfo"] = "failure", t.failure
	} else if t.state == "completed" {
		info["result"] = "success"
	}
	body := object{
		"id": t.ID, "displayName": t.DisplayName, "state": t.state, "eTag": "0x" + strconv.FormatInt(t.changed.UnixNano(), 16),
		"creationTime": t.created.UTC(), "stateTransitionTime": t.changed.UTC(), "commandLine": t.CommandLine,
		"environmentSettings": t.EnvironmentSettings, "requiredSlots": t.RequiredSlots, "executionInfo": info,
	}
	if selected != "" {
		maps.DeleteFunc(body, func(name string, _ any) bool { return !slices.Contains(strings.Split(selected, ","), name) })
	}
	return body
}

func (s *Server) allTasks() []*task {
	var all []*task
	for _, j := range s.jobs {
		all = append(all, j.tasks...)
	}
	slices.SortFunc(all, func(a, b *task) int { return a.created.Compare(b.created) })
	return all
}

// Tasks gives the account's tasks, oldest first.
func (s *Server) Tasks() (specs []TaskSpec) {
	s.locked(func() {
		for _, t := range s.allTasks() {
			specs = append(specs, t.TaskSpec)
		}
	})
	return specs
}
