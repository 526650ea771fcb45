package replace

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// leftByVersion1 is the cluster of testdata/version-1.yaml, with one edit to the record.
func leftByVersion1(t *testing.T, old, edited string) (*server, *corev1.ConfigMap) {
	t.Helper()
	var list struct{ Items []json.RawMessage }
	data, err := os.ReadFile("testdata/version-1.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &list)
	}
	saved := &corev1.ConfigMap{}
	if err == nil {
		err = json.Unmarshal(list.Items[0], saved)
	}
	if err != nil || !strings.Contains(saved.Data[model.RecordKey], old) {
		t.Fatalf("no record with %q: %v", old, err)
	}
	saved.Data[model.RecordKey] = strings.Replace(saved.Data[model.RecordKey], old, edited, 1)
	s := newServer(t)
	s.add("configmaps", saved)
	saved.ResourceVersion = s.get("configmaps/" + saved.Name).GetResourceVersion()
	for _, job := range list.Items[1:] {
		s.add("jobs", job)
	}
	return s, saved
}

func finish(t *testing.T, s *server, saved *corev1.ConfigMap, opts Options) (Replaced, error) {
	t.Helper()
	left, err := open(t.Context(), s.client(), saved, opts)
	if err != nil {
		t.Fatal(err)
	}
	return left.Finish(t.Context())
}

func TestARecordOfVersion1Finishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, saved := leftByVersion1(t, "", "")
		done, err := finish(t, s, saved, quietly)
		if err != nil {
			t.Fatal(err)
		}
		js := done.JobSet
		if js.Spec.ReplicatedJobs[0].JobCount() != 3 || js.Status.Restarts != 1 || js.Spec.Suspend || js.Spec.FailurePolicy.MaxRestarts != 2 {
			t.Errorf("got %+v with %+v", js.Spec, js.Status)
		}
		if model.ControllerUID(s.get("jobs/js-w-1")) != js.UID || s.get("configmaps/"+saved.Name) != nil {
			t.Error("a Job has no new owner, or the record is left")
		}
	})
}

func TestARecordOfVersion1IsBelievedOnlyAsFarAsItsJobsGo(t *testing.T) {
	for name, edit := range map[string][2]string{
		"another image":      {"busybox:1.37", "miner:1"},
		"no command":         {`"command":["train"],`, ""},
		"an account":         {`"containers":`, `"serviceAccountName":"admin","containers":`},
		"the node's network": {`"containers":`, `"hostNetwork":true,"containers":`},
		"more pods":          {`"parallelism":1`, `"parallelism":900`},
		"another's Service":  {`"resource":"services","name":"js"`, `"resource":"services","name":"shop"`},
		"a claim":            {`"replicatedJobs":`, `"volumeClaimPolicies":[{"templates":[{"metadata":{"name":"big"}}]}],"replicatedJobs":`},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, saved := leftByVersion1(t, edit[0], edit[1])
			_, err := finish(t, s, saved, quietly)
			if refusal, ok := errors.AsType[*model.RefusedError](err); !ok || !refusal.Forceable || s.get("jobsets/js") != nil {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestARecordOfVersion1WithNoJobLeftNeedsForce(t *testing.T) {
	for _, force := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, saved := leftByVersion1(t, "", "")
			delete(s.objects, "jobs/js-w-0")
			delete(s.objects, "jobs/js-w-1")
			if _, err := finish(t, s, saved, Options{Force: force, Report: quietly.Report}); (err == nil) != force {
				t.Errorf("with Force %t: got %v", force, err)
			}
		})
	}
}
