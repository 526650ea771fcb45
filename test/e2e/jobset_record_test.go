package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

const jobsetRecord = "jobset-replacement-js"

func (js jobsetRun) record() *corev1.ConfigMap {
	js.t.Helper()
	saved, err := cluster.Client.Kube.CoreV1().ConfigMaps(js.Namespace).Get(js.t.Context(), jobsetRecord, metav1.GetOptions{})
	must(js.t, err)
	return saved
}

func (js jobsetRun) rewrite(saved *corev1.ConfigMap) {
	js.t.Helper()
	saved.ResourceVersion = ""
	_, err := cluster.Client.Kube.CoreV1().ConfigMaps(js.Namespace).Update(js.t.Context(), saved, metav1.UpdateOptions{})
	must(js.t, err)
}

// interruptScale leaves the namespace with a record and no JobSet.
func (js jobsetRun) interruptScale(flags ...string) {
	js.t.Helper()
	args := append([]string{"jobset", "scale", "js", "--yes"}, flags...)
	jobsetInterrupt(js.terminal, jobsetWrite(http.MethodDelete, "/jobsets/"), os.Interrupt, args...).Exits(130)
	js.Eventually(`\A\z`, "get", "jobsets", "-o=name")
}

// version1 is the record that the first release would write for a scale of w to 3 Jobs.
func (js jobsetRun) version1(saved *unstructured.Unstructured) string {
	js.t.Helper()
	service, err := cluster.Client.Kube.CoreV1().Services(js.Namespace).Get(js.t.Context(), "js", metav1.GetOptions{})
	must(js.t, err)
	copied, err := saved.MarshalJSON()
	must(js.t, err)
	return fmt.Sprintf(`{"version": 1, "startedAt": "2026-01-01T12:00:00Z", "method": "Replace", "replicatedJob": "w",
		"from": {"replicas": 2, "pods": 1}, "to": {"replicas": 3, "pods": 1}, "jobSet": %s, "jobs": {},
		"dependents": [{"resource": "services", "name": "js", "uid": %q, "controller": true}]}`, copied, service.UID)
}

func TestJobSetRecordIsNeitherReadNorForged(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2", "container=env: [{name: TOKEN, value: hunter2}]")
	before, original := js.pods(), js.get()
	js.interruptScale("--replicas=3")
	genuine := js.record()
	if shown := fmt.Sprintf("%s %s", genuine.Data, genuine.BinaryData); matches(`hunter2|busybox`, shown) {
		t.Errorf("the record shows the JobSet: %s", shown)
	}
	finish := []string{"jobset", "scale", "js", "--replicas=3", "--yes"}

	altered := genuine.DeepCopy()
	altered.BinaryData["record.sealed"][40]++
	js.rewrite(altered)
	js.Kubectl(append(finish, "--force")...).Exits(1).Says(`cannot be opened: it was altered`)

	// The older format is no way round the seal.
	forged := genuine.DeepCopy()
	forged.BinaryData, forged.Data["record.json"] = nil, strings.ReplaceAll(js.version1(original), "busybox:1.37", "miner:1")
	js.rewrite(forged)
	js.Kubectl(finish...).Exits(1).Says(`no Job is left that runs what it says w runs \(miner:1\)`)
	forged.Data["record.json"] = js.version1(original)
	js.rewrite(forged)
	js.Kubectl(finish...).Exits(1).Says(`its Jobs hold the key of another record`)
	js.Kubectl("get", "jobsets", "-o=name").Prints(`\A\z`)

	// What lies open beside the sealed copy decides nothing.
	genuine.Data["record.json"] = strings.Replace(genuine.Data["record.json"], `"Replace"`, `"Recreate"`, 1)
	js.rewrite(genuine)
	js.Kubectl(finish...).Exits(0)
	js.has(3, 3, before)
	js.Kubectl("get", "jobs", "-o=yaml").Exits(0).Prints(`hunter2`)
}

func TestJobSetVersion1RecordFinishes(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2", "container=command: [train], livenessProbe: {exec: {command: [ok]}}, resources: {limits: {cpu: 0.5}}")
	before := js.pods()
	js.Kubectl("create", "configmap", jobsetRecord, "--from-literal=record.json="+js.version1(js.get())).Exits(0)
	js.Kubectl("delete", "jobset", "js", "--cascade=orphan").Exits(0)
	js.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes").Exits(0).Says(`finishing an interrupted change`)
	js.has(3, 3, before)
}

func TestJobSetWithoutJobsKeepsItsKeyInASecret(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "jobs=0")
	js.Eventually(`service/js`, "get", "services", "-o=name")
	js.interruptScale("--replicas=1")
	js.Kubectl("get", "secrets", "-o=name").Prints(jobsetRecord)
	js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(0)
	js.has(1, 1, nil)
	js.Eventually(`\A\z`, "get", "secrets", "-o=name")
}

// The controller has all the time it needs to start Jobs before the restart counts are back.
func TestJobSetNewPodsStartOnceAfterRestarts(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "jobs=2", "spec=failurePolicy: {maxRestarts: 2}")
	js.Kubectl("jobset", "restart", "js").Exits(0)
	before := js.pods()
	jobsetInterrupt(js.terminal, jobsetWrite(http.MethodPost, "/jobsets"), os.Interrupt, "jobset", "scale", "js", "--replicas=3", "--yes").Exits(130)
	js.Eventually(`Suspended`, "get", "job", "js-w-2")
	js.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes").Exits(0)
	js.has(3, 3, before)
	js.Kubectl("get", "pods", "-l=jobset.sigs.k8s.io/restart-attempt=1", "-o=name").Prints(`js-w-2-0`)
	js.Eventually(`\ACreated pod: js-w-2-0-\w+\z`, "get", "events", "--field-selector=involvedObject.name=js-w-2,reason=SuccessfulCreate", "-o=jsonpath={.items[*].message}")
}

func TestJobSetDeletedBySomeoneElseAfterAConflictStaysDeleted(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	proxied, via := js.Proxied()
	via.Intercept(onceOverall(jobsetWrite(http.MethodDelete, "/jobsets/"), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
		if err := cluster.Client.Dynamic.Resource(jobsetResource).Namespace(js.Namespace).Delete(t.Context(), "js", orphan); err != nil {
			t.Error(err)
		}
		proxy.Status(http.StatusConflict)(w, r, server)
	})())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes").Exits(1).Says(`someone else deleted JobSet "js"`)
	js.Eventually(`\A\z`, "get", "jobsets", "-o=name")
}
