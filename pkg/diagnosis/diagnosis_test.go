package diagnosis_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func ExampleFound() {
	f := diagnosis.Found(diagnosis.CauseQuotaExceeded, "quota %s allows no more pods", "team").
		Because(diagnosis.SourceEvent, "FailedCreate: exceeded quota: team").
		Try(diagnosis.Kubectl("shop", "describe", "resourcequota", "team"))
	fmt.Println(f.Verdict, f.Summary)
	fmt.Println(f.Next[0].Line("--context", "prod east"))
	// Output:
	// Failing quota team allows no more pods
	// kubectl describe resourcequota team -n shop --context 'prod east'
}

func TestCommandsAndGapsAreStringsInJSON(t *testing.T) {
	type result struct {
		Next    []diagnosis.Command
		Missing diagnosis.Gaps
	}
	written := result{Next: []diagnosis.Command{diagnosis.Kubectl("a", "exec", "it's", "--", "sh").Noting("look")}}
	written.Missing.Note("events", apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")))
	const want = `{"Next":["kubectl exec 'it'\\''s' -n a -- sh  # look"],"Missing":["events: forbidden"]}`
	first, _ := json.Marshal(written)
	var read result
	err := json.Unmarshal(first, &read)
	second, _ := json.Marshal(read)
	if err != nil || string(first) != want || string(second) != want || !read.Missing.Forbids("events") {
		t.Errorf("wrote %s, then %s: %v", first, second, err)
	}
}

func TestAFindingBoundsAndMasksItsText(t *testing.T) {
	f := diagnosis.Found(diagnosis.CauseUnknown, "start %s end", strings.Repeat("word ", 1000)).
		Because(diagnosis.SourceLog, "dial postgres://app:hunter2hunter2@db/x").Because(diagnosis.SourceLog, " \n")
	if len(f.Summary) > diagnosis.MaxText+5 || !strings.HasPrefix(f.Summary, "start word") || !strings.HasSuffix(f.Summary, "word end") {
		t.Errorf("summary %q", f.Summary)
	}
	if len(f.Evidence) != 1 || strings.Contains(f.Evidence[0].Text, "hunter2") {
		t.Errorf("evidence %q", f.Evidence)
	}
}

func TestTheWorstFindingDecides(t *testing.T) {
	waiting := diagnosis.Found(diagnosis.CauseQuotaExceeded, "x").As(diagnosis.Waiting)
	undeclared := diagnosis.Finding{Cause: "from-a-newer-release"}
	for want, findings := range map[diagnosis.Verdict][]diagnosis.Finding{
		diagnosis.Waiting: {diagnosis.Found(diagnosis.CauseHealthy, "x"), waiting},
		diagnosis.Unknown: {undeclared, waiting},
		diagnosis.Failing: {undeclared, {Cause: diagnosis.CauseQuotaExceeded}},
	} {
		if got := diagnosis.VerdictOf(findings); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
