package lifecycle_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func TestARefusalDoesNotQuoteTheTemplatesSecret(t *testing.T) {
	s := scene.New(t).AddYAML(scene.WorkloadYAML(evidence.DeploymentKind,
		"template: {spec: {containers: [{name: main, env: [{name: DB_PASSWORD, value: swordfish}]}]}}",
		"conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'the literal swordfish is not allowed'}]"))
	key := evidence.Key{Kind: evidence.DeploymentKind, Namespace: "shop", Name: "w"}
	d, err := lifecycle.DiagnoseWorkload(key, &s.Snapshot, scene.At(s.Now))
	if out, _ := json.Marshal(d); err != nil || strings.Contains(string(out), "swordfish") || !strings.Contains(string(out), "literal ***") {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestASecretIsMaskedBeforeAMessageIsCut(t *testing.T) {
	secret := strings.Repeat("swordfish ", 90) + "end"
	s := scene.New(t).Looping("Error", 1)
	s.Main().Env = []corev1.EnvVar{{Name: "PASSPHRASE", Value: secret}}
	run := s.Status("main").LastTerminationState.Terminated
	run.Message = "fatal: cannot unlock with " + secret
	if out, _ := json.Marshal(s.Diagnose()); strings.Contains(string(out), "swordfish") || !strings.Contains(string(out), "unlock with ***") {
		t.Errorf("got %s", out)
	}
	if !strings.HasSuffix(run.Message, secret) {
		t.Error("the caller's pod was changed")
	}
}
