package replace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

var quietly = Options{Report: func(model.Progress) {}}

// scene is a JobSet of three Jobs that has restarted once, with a Service, and a scale of it.
type scene struct {
	*server
	c   *client.Client
	rec *model.Record
}

func newScene(t *testing.T, request plan.Request) *scene {
	t.Helper()
	s := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 3, 1, ""), Status: "restarts: 1"}.Running(t)
	sc := &scene{server: newServer(t)}
	sc.c = sc.client()
	sc.add("jobsets", s.JobSet.Raw)
	for _, job := range s.Jobs {
		job.APIVersion, job.Kind = "batch/v1", "Job"
		sc.add("jobs", job)
	}
	sc.add("services", &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: "js", Namespace: "ns", UID: "service", OwnerReferences: s.Jobs[0].OwnerReferences},
	})
	p, err := plan.Scale(s, request, plan.Cluster{})
	if err == nil {
		sc.rec, err = newRecord(s, queueing.State{}, p)
	}
	if err != nil {
		t.Fatal(err)
	}
	sc.rec.Dependents = []model.Dependent{{Resource: "services", Name: "js", UID: "service", Controller: true}}
	return sc
}

func toReplicas(n int32) plan.Request { return plan.Request{Replicas: &n} }

// dieAfter lets so many writes through and then ends the process, whose last requests go nowhere.
// It reports whether the replacement was cut short.
func (sc *scene) dieAfter(writes int) bool {
	ctx, kill := context.WithCancel(sc.t.Context())
	defer kill()
	sc.intercept(func(request string) int {
		if !strings.HasPrefix(request, "GET") {
			writes--
		}
		if writes < 0 {
			kill()
			return http.StatusTeapot
		}
		return 0
	})
	defer sc.intercept(nil)
	_, err := Run(ctx, sc.c, sc.rec, quietly)
	return err != nil
}

func (sc *scene) open() (*Interrupted, error) {
	saved, err := client.Get(sc.t.Context(), sc.c, client.ConfigMaps, "ns", model.RecordName("js"))
	if err != nil {
		return nil, err
	}
	return open(sc.t.Context(), sc.c, saved, quietly)
}

// state is the JobSet's size and counts, and who owns each object that exists.
func (sc *scene) state() string {
	sc.t.Helper()
	js, err := model.Get(sc.t.Context(), sc.c, sc.rec.Old.Target())
	if err != nil {
		return "no JobSet"
	}
	state := fmt.Sprintf("%d Jobs, %d restarts, suspended %t:", js.Spec.ReplicatedJobs[0].JobCount(), js.Status.Restarts, js.Spec.Suspend)
	for _, path := range []string{"jobs/js-w-0", "jobs/js-w-1", "jobs/js-w-2", "services/js", "configmaps/" + model.RecordName("js")} {
		obj := sc.get(path)
		if obj == nil {
			continue
		}
		state += " " + obj.GetName()
		if model.ControllerUID(obj) != js.UID || len(obj.GetOwnerReferences()) != 1 || obj.GetAnnotations()[annotationKey] != "" {
			state += "(not handed over)"
		}
	}
	return state
}

const untouched = "3 Jobs, 1 restarts, suspended false: js-w-0 js-w-1 js-w-2 js"

func TestAnotherProcessFinishesOrUndoesWhateverIsLeft(t *testing.T) {
	for name, test := range map[string]struct {
		request plan.Request
		want    string
	}{
		"grow":     {toReplicas(4), "4 Jobs, 1 restarts, suspended false: js-w-0 js-w-1 js-w-2 js"},
		"shrink":   {toReplicas(1), "1 Jobs, 1 restarts, suspended false: js-w-0 js"},
		"recreate": {plan.Request{Replicas: new(int32(2)), Strategy: model.Recreate}, "2 Jobs, 1 restarts, suspended false: js"},
	} {
		finished := 0
		for writes, cutShort := 1, true; cutShort; writes++ {
			synctest.Test(t, func(t *testing.T) {
				sc, want := newScene(t, test.request), test.want
				if cutShort = sc.dieAfter(writes); cutShort {
					left, err := sc.open()
					if err == nil && left.Begun() {
						finished++
						_, err = left.Finish(t.Context())
					} else if err == nil {
						want, err = untouched, left.Abandon(t.Context())
					}
					if err != nil {
						t.Fatalf("%s, after %d writes: %v", name, writes, err)
					}
				}
				if got := sc.state(); got != want {
					t.Errorf("%s, after %d writes:\n got %s\nwant %s", name, writes, got, want)
				}
			})
		}
		if finished < 5 {
			t.Errorf("%s was finished by another process only %d times", name, finished)
		}
	}
}

func TestARejectedJobSetIsPutBackWithAllItsJobs(t *testing.T) {
	for _, strategy := range []model.Strategy{model.KeepRunning, model.Recreate} {
		synctest.Test(t, func(t *testing.T) {
			sc := newScene(t, plan.Request{Replicas: new(int32(1)), Strategy: strategy})
			rejected := false
			sc.intercept(func(request string) int {
				if request != "POST jobsets" || rejected {
					return 0
				}
				rejected = true
				return http.StatusForbidden
			})
			_, err := Run(t.Context(), sc.c, sc.rec, quietly)
			if !apierrors.IsForbidden(err) || sc.state() != untouched {
				t.Errorf("%s: got %v and %s", strategy, err, sc.state())
			}
		})
	}
}

func TestAJobSetThatAnotherDeletesAfterAConflictIsNotCreatedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sc := newScene(t, toReplicas(4))
		sc.intercept(func(request string) int {
			if request != "DELETE jobsets/js" {
				return 0
			}
			delete(sc.objects, "jobsets/js")
			return http.StatusConflict
		})
		_, err := Run(t.Context(), sc.c, sc.rec, quietly)
		if _, unfinished := errors.AsType[*model.UnfinishedError](err); !unfinished || sc.state() != "no JobSet" {
			t.Errorf("got %v and %s", err, sc.state())
		}
	})
}

func TestAConflictWithItsOwnLostDeletionIsNoOneElses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sc := newScene(t, toReplicas(4))
		answers := []int{http.StatusBadGateway, http.StatusConflict}
		sc.intercept(func(request string) (code int) {
			if request == "DELETE jobsets/js" {
				delete(sc.objects, "jobsets/js")
				code, answers = answers[0], answers[1:]
			}
			return code
		})
		if _, err := Run(t.Context(), sc.c, sc.rec, quietly); err != nil || !strings.HasPrefix(sc.state(), "4 Jobs") {
			t.Errorf("got %v and %s", err, sc.state())
		}
	})
}

func TestAJobSetIsNotDeletedOnceNoJobKeepsItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sc := newScene(t, toReplicas(4))
		maps.DeleteFunc(sc.objects, func(path string, _ *unstructured.Unstructured) bool { return strings.HasPrefix(path, "jobs/") })
		_, err := Run(t.Context(), sc.c, sc.rec, quietly)
		if !errors.Is(err, errKeyNotKept) || sc.get("jobsets/js").GetUID() != sc.rec.Old.UID {
			t.Errorf("got %v and %s", err, sc.state())
		}
	})
}
