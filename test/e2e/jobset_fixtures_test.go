package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Scripts about JobSets have these commands:
//
//	jobset-file NAME [KEY=VALUE...]   writes NAME.yaml; see jobsetManifest
//	jobset-end CODE PREFIX COUNT      ends the COUNT running pods whose names start with PREFIX
func init() {
	scriptCommands["jobset-file"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+".yaml"), []byte(jobsetManifest(args[0], args[1:]...)), 0o600))
	}
	scriptCommands["jobset-end"] = func(ts *testscript.TestScript, _ bool, args []string) {
		code, err := strconv.Atoi(args[0])
		ts.Check(err)
		count, err := strconv.Atoi(args[2])
		ts.Check(err)
		ts.Check(jobsetEndPods(ts.Getenv("NS"), code, args[1], count))
	}
}

var jobsetTemplate = template.Must(template.New("").Option("missingkey=zero").Parse(`{
apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: { name: {{.name}}, {{.meta}} },
spec: { replicatedJobs: [{ name: w, replicas: {{.jobs}}, template: { spec: {
  parallelism: {{.pods}}, completions: {{or .completions .pods}}, backoffLimit: {{.retries}},
  template: {
    metadata: { annotations: { {{.mock}} } },
    spec: { restartPolicy: {{.restart}}, containers: [{ name: main, image: "busybox:1.37", {{.container}} }], {{.pod}} } },
  {{.job}} } } }], {{.spec}} } }
`))

// jobsetManifest is a JobSet with one replicated job, w, whose pods run until they are ended.
// The settings jobs, pods, completions, retries and restart are values; meta, spec, job, pod and
// container add fields in YAML's flow style; mock.KEY is an annotation for the mock provider.
func jobsetManifest(name string, settings ...string) string {
	values := map[string]string{"name": name, "jobs": "1", "pods": "1", "retries": "0", "restart": "Never"}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if annotation, ok := strings.CutPrefix(key, "mock."); ok {
			values["mock"] += fmt.Sprintf("mock.kubectl-trio.io/%s: %q, ", annotation, value)
		} else {
			values[key] = value
		}
	}
	var manifest strings.Builder
	if err := jobsetTemplate.Execute(&manifest, values); err != nil {
		panic(err)
	}
	return "---\n" + manifest.String()
}

func jobsetRunningPods(namespace, prefix string) ([]corev1.Pod, error) {
	pods, err := cluster.Client.Kube.CoreV1().Pods(namespace).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return !strings.HasPrefix(pod.Name, prefix) || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	}), nil
}

// jobsetEndPods writes the status of pods that exit, so that a test decides when, not a timer.
func jobsetEndPods(namespace string, exitCode int, prefix string, count int) (err error) {
	var pods []corev1.Pod
	if poll(func() bool { pods, err = jobsetRunningPods(namespace, prefix); return len(pods) == count }) != nil {
		return fmt.Errorf("%d pods named %s* run, not %d (last error: %w)", len(pods), prefix, count, err)
	}
	phase, reason := corev1.PodSucceeded, "Completed"
	if exitCode != 0 {
		phase, reason = corev1.PodFailed, "Error"
	}
	now := metav1.Now().UTC().Format("2006-01-02T15:04:05Z")
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/status/phase","value":%q},
		{"op":"add","path":"/status/conditions","value":[{"type":"Ready","status":"False"}]},
		{"op":"add","path":"/status/containerStatuses/0/ready","value":false},
		{"op":"add","path":"/status/containerStatuses/0/state","value":{"terminated":{"exitCode":%d,"reason":%q,"startedAt":%q,"finishedAt":%[4]q}}}]`,
		phase, exitCode, reason, now)
	for _, pod := range pods {
		if _, err := cluster.Client.Kube.CoreV1().Pods(namespace).Patch(context.Background(), pod.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
			return err
		}
	}
	return nil
}

var jobsetResource = schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"}

// jobsetRun is a JobSet named js under test.
type jobsetRun struct{ *terminal }

// jobsetStart creates js and waits until its pods are ready.
func jobsetStart(term *terminal, settings ...string) jobsetRun {
	term.t.Helper()
	js := jobsetCreate(term, settings...)
	term.Kubectl("jobset", "wait", "js", "--for=ready", "--stable-for=0").Exits(0)
	return js
}

func jobsetCreate(term *terminal, settings ...string) jobsetRun {
	term.t.Helper()
	term.OnSharedNode().Kubectl("create", "--validate=false", "-f", term.Write("js.yaml", jobsetManifest("js", settings...))).Exits(0)
	return jobsetRun{term}
}

func (js jobsetRun) get() *unstructured.Unstructured {
	js.t.Helper()
	obj, err := cluster.Client.Dynamic.Resource(jobsetResource).Namespace(js.Namespace).Get(js.t.Context(), "js", metav1.GetOptions{})
	must(js.t, err)
	return obj
}

func (js jobsetRun) status(field string) int64 {
	js.t.Helper()
	value, _, _ := unstructured.NestedInt64(js.get().Object, "status", field)
	return value
}

// pods maps the hostname of each running pod to its UID.
func (js jobsetRun) pods() map[string]types.UID {
	js.t.Helper()
	pods, err := jobsetRunningPods(js.Namespace, "js-")
	must(js.t, err)
	uids := map[string]types.UID{}
	for _, pod := range pods {
		uids[pod.Spec.Hostname] = pod.UID
	}
	return uids
}

func (js jobsetRun) end(exitCode int, prefix string, count int) {
	js.t.Helper()
	must(js.t, jobsetEndPods(js.Namespace, exitCode, prefix, count))
}

// has checks that count pods run, that those which ran before are the same pods, that the JobSet
// owns exactly jobs Jobs and its Service, and that no record is left.
func (js jobsetRun) has(jobs, count int, before map[string]types.UID) {
	js.t.Helper()
	now := js.pods()
	survivors := maps.Clone(now)
	for hostname := range now {
		if uid, ran := before[hostname]; ran {
			survivors[hostname] = uid
		}
	}
	if diff := cmp.Diff(survivors, now); diff != "" || len(now) != count {
		js.t.Errorf("want %d running pods and no survivor replaced, got %v (-want +got):\n%s", count, now, diff)
	}

	ctx, kube, owner := js.t.Context(), cluster.Client.Kube, js.get()
	list, err := kube.BatchV1().Jobs(js.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "jobset.sigs.k8s.io/jobset-name=js"})
	must(js.t, err)
	for _, job := range list.Items {
		if !metav1.IsControlledBy(&job, owner) {
			js.t.Errorf("Job %s has the owners %v", job.Name, job.OwnerReferences)
		}
	}
	service, err := kube.CoreV1().Services(js.Namespace).Get(ctx, "js", metav1.GetOptions{})
	must(js.t, err)
	records, err := kube.CoreV1().ConfigMaps(js.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "kubectl-trio.io/jobset-replacement"})
	must(js.t, err)
	if owned := metav1.IsControlledBy(service, owner); len(list.Items) != jobs || !owned || len(records.Items) > 0 {
		js.t.Errorf("got %d Jobs (want %d), the Service owned: %t, and %d records", len(list.Items), jobs, owned, len(records.Items))
	}
}
