package model_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func savedV1(t testing.TB) *corev1.ConfigMap {
	t.Helper()
	saved := &corev1.ConfigMap{}
	data, err := os.ReadFile("testdata/record-v1.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(data, saved)
	}
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestVersion1RecordOpensAndIsWrittenTheSameWay(t *testing.T) {
	saved := savedV1(t)
	rec, err := model.ParseRecord(saved)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := rec.Command().String(), "kubectl jobset scale sweep -n ml -r trials --replicas 4"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var want, got any
	if err := json.Unmarshal([]byte(saved.Data[model.RecordKey]), &want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(model.Encode(rec), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the format has changed (-want +got):\n%s", diff)
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`"version": 1,`, `"version": 3, "to": "reshaped",`, "format version 3"},
		{`"version": 1,`, ``, "no version"},
		{`"jobs": {`, `"jobs": [`, "cannot be read"},
		{`"namespace": "ml"`, `"namespace": "other"`, "about JobSet other/sweep"},
		{`"replicatedJob": "trials"`, `"replicatedJob": "x"`, `no replicated job "x"`},
	} {
		saved := savedV1(t)
		saved.Data[model.RecordKey] = strings.Replace(saved.Data[model.RecordKey], test.old, test.new, 1)
		if _, err := model.ParseRecord(saved); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.new, err, test.want)
		}
	}
}

func TestRecordClaimsOnlyTheOldJobs(t *testing.T) {
	s := jobsettest.Shape{}.Running(t)
	rec := &model.Record{}
	rec.Capture(s)
	for name, test := range map[string]struct {
		meta metav1.ObjectMeta
		want bool
	}{
		"listed":                   {metav1.ObjectMeta{UID: s.Jobs[0].UID}, true},
		"created since":            {metav1.ObjectMeta{UID: "new", Labels: map[string]string{model.LabelUID: "js-uid"}}, true},
		"of an earlier namesake":   {metav1.ObjectMeta{UID: "old", Labels: map[string]string{model.LabelUID: "other"}}, false},
		"made by hand":             {metav1.ObjectMeta{UID: "mine", CreationTimestamp: jobsettest.Second(9)}, false},
		"listed, with a new owner": {metav1.ObjectMeta{UID: s.Jobs[0].UID, OwnerReferences: []metav1.OwnerReference{{UID: "next", Controller: new(true)}}}, false},
	} {
		if got := rec.Left(&batchv1.Job{ObjectMeta: test.meta}); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
