package replace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func TestOnlyTheRecordThatAKeyWasMadeForOpens(t *testing.T) {
	rjob := strings.Replace(jobsettest.ReplicatedJob("w", 2, 1, ""), "name: main", "name: main, args: [hunter2]", 1)
	rec := &model.Record{Version: model.RecordVersion, Method: model.MethodReplace}
	rec.Capture(jobsettest.Shape{Meta: "annotations: {note: hunter2},", ReplicatedJobs: rjob}.Running(t))
	sealed, err := seal(rec)
	if err != nil {
		t.Fatal(err)
	}
	saved := &corev1.ConfigMap{}
	if err := json.Unmarshal(model.Encode(sealed.manifest("holder")), saved); err != nil {
		t.Fatal(err)
	}
	if shown := fmt.Sprintf("%s %s", saved.Data, saved.BinaryData); strings.Contains(shown, "hunter2") {
		t.Errorf("the ConfigMap shows the JobSet: %s", shown)
	}
	if shown, err := model.ParseRecord(saved); err != nil || shown.Old.Spec.ReplicatedJobs[0].JobCount() != 2 {
		t.Errorf("the outline is %+v, %v", shown, err)
	}
	if opened := sealed.key.open(saved); opened == nil || !cmp.Equal(opened.JobSet, rec.JobSet) {
		t.Fatalf("got %+v", opened)
	}
	for _, wrong := range []key{"", "not hex", keyOf(nil)} {
		if wrong.open(saved) != nil {
			t.Errorf("the key %q opens it", wrong)
		}
	}

	// Someone who may read Jobs knows the key.
	aead, err := sealed.key.cipher()
	if err != nil {
		t.Fatal(err)
	}
	saved.BinaryData[sealedKey] = aead.Seal(nil, nil, bytes.ReplaceAll(model.Encode(rec), []byte("hunter2"), []byte("mine")), nil)
	if sealed.key.open(saved) != nil {
		t.Error("another record under the same key opens")
	}
}
