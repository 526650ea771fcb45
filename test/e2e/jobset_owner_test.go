package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"testing"
)

// This CRD stands in for Kubeflow's TrainJob, whose spec.trainer is immutable too. No controller acts on it.
const trainJobCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: trainjobs.trainer.kubeflow.org},
spec: {group: trainer.kubeflow.org, scope: Namespaced, names: {plural: trainjobs, kind: TrainJob},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, properties: {suspend: {type: boolean}, trainer: {type: object,
      properties: {numNodes: {type: integer}}, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}}}]}}`

// followRefusal runs the command that a refusal quotes, as it was printed.
func followRefusal(term *terminal, refusal result) {
	term.t.Helper()
	quoted := regexp.MustCompile("`(kubectl [^`]+)`").FindStringSubmatch(refusal.Exits(1).Stderr)
	if quoted == nil {
		term.t.Fatalf("no command in:\n%s", refusal)
	}
	shell := exec.CommandContext(term.t.Context(), "sh", "-c", quoted[1])
	shell.Env = environment(term.Kubeconfig)
	if out, err := shell.CombinedOutput(); err != nil {
		term.t.Fatalf("%s: %v\n%s", quoted[1], err, out)
	}
}

func TestJobSetOfATrainJobIsChangedThroughIt(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).UnderKueue("cpu=4")
	term.Apply(trainJobCRD)
	term.Eventually("trainjobs", "api-resources", "--api-group=trainer.kubeflow.org")
	term.Apply(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: llm},
		spec: {suspend: true, trainer: {numNodes: 1}}}`)
	trainJob := func(path string) result { return term.Kubectl("get", "trainjob", "llm", "-o=jsonpath="+path) }
	submit := func() (uid, owned string) {
		uid = trainJob("{.metadata.uid}").Exits(0).Stdout
		owned = fmt.Sprintf(`ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: llm,
			uid: %q, controller: true}]`, uid)
		term.Apply(jobsetManifest("js-"+uid[:8], "meta="+owned, "spec=suspend: true"))
		return uid, owned
	}

	uid, owned := submit()
	js := "js-" + uid[:8]
	term.Eventually(`workload-suspended: .*its owner, TrainJob llm`, "jobset", "why", js).
		Exits(5).Prints(`describe trainjob.trainer.kubeflow.org llm`)
	followRefusal(term, term.Kubectl("jobset", "resume", js))
	trainJob("{.spec.suspend}").Prints(`^false$`)

	// The Workload is written as Kueue's integration for TrainJobs would.
	term.Apply(fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
		metadata: {name: llm, labels: {kueue.x-k8s.io/job-uid: %q}, %s}, spec: {queueName: team, podSets: [{name: w, count: 9,
		template: {spec: {containers: [{name: main, image: busybox, resources: {requests: {cpu: 1}}}]}}}]}}`, uid, owned))
	term.Eventually(`queue-quota-too-small: Kueue queues the JobSet as its owner, TrainJob llm`, "jobset", "why", js).Exits(3)
	term.Eventually(`^js-\w+ +Queued .* team +queue-quota-too-small$`, "jobset", "list")
	term.Kubectl("jobset", "resume", js, "--force").Exits(1).Says(`would run outside the quota`)
	followRefusal(term, term.Kubectl("jobset", "suspend", js))
	term.Kubectl("get", "workload", "llm", "-o=jsonpath={.spec.active}").Prints(`^false$`)

	followRefusal(term, term.Kubectl("jobset", "scale", js, "--pods=3"))
	trainJob("{.spec.trainer.numNodes}").Prints(`^3$`)
	uid, _ = submit()
	followRefusal(term, term.Kubectl("jobset", "delete", "js-"+uid[:8]))
	trainJob("{.metadata.uid}").Exits(1).Says(`not found`)
}
