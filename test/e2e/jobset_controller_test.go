package e2e

import (
	"context"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TestJobSetOtherControllers changes the controller for the whole cluster, so it runs alone.
func TestJobSetOtherControllers(t *testing.T) {
	t.Cleanup(func() { must(t, cluster.RestartJobSet(context.Background(), true)) })

	t.Run("gate off", func(t *testing.T) {
		must(t, cluster.RestartJobSet(t.Context(), false))
		js := jobsetStart(newTerminal(t), "jobs=2")
		before, original := js.pods(), js.get()
		for _, flags := range [][]string{{}, {"--force"}, {"--dry-run=client"}} {
			js.Kubectl(append([]string{"jobset", "scale", "js", "--pods=4"}, flags...)...).
				Exits(1).Says(`v0\.12 or later.*ElasticJobSet: true.*--strategy recreate`)
		}
		if now := js.get(); now.GetUID() != original.GetUID() || now.GetGeneration() != original.GetGeneration() {
			t.Error("a refusal changed the JobSet")
		}

		js.Kubectl("jobset", "scale", "js", "--replicas=4", "--yes").Exits(0)
		js.has(4, 4, before)
		js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(0)
		js.has(1, 1, before)

		// A size that was set on a Job holds, so nothing may wait for the template's.
		js.Kubectl("patch", "job", "js-w-0", "-p", `{"spec":{"parallelism":2,"completions":2}}`).Exits(0)
		js.Kubectl("jobset", "wait", "js", "--for=ready").Exits(0).Prints(`2/2 pods ready`)

		js.Kubectl("jobset", "scale", "js", "--pods=4", "--strategy=recreate", "--yes").Exits(0).Says(`every pod stops`).Prints(`4/4 pods ready`)
		js.has(1, 4, nil)
		if js.pods()["js-w-0-0"] == before["js-w-0-0"] {
			t.Error("recreate kept a pod")
		}
		js.Kubectl("jobset", "scale", "js", "--pods=1", "--strategy=recreate", "--yes").Exits(0)
		js.has(1, 1, nil)
		js.end(0, "js-", 1)
		js.Kubectl("jobset", "wait", "js").Exits(0)
	})

	// Without its validating webhook the server takes a new number of Jobs as an edit.
	t.Run("no webhook", func(t *testing.T) {
		js := jobsetStart(newTerminal(t), "jobs=2")
		jobsetExemptFromValidation(t, js.Namespace)
		js.Eventually(`change it in place`, "jobset", "scale", "js", "--replicas=4", "--dry-run=client")
		before, uid := js.pods(), js.get().GetUID()
		js.Kubectl("jobset", "scale", "js", "--replicas=4").Exits(0)
		js.has(4, 4, before)
		js.Kubectl("jobset", "scale", "js", "--replicas=2").Exits(1).Says(`pass --yes`)
		js.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(0)
		js.has(2, 2, before)

		// The controller leaves the surplus of an edit that was interrupted or made by hand.
		js.Kubectl("patch", "jobset", "js", "--type=json", "-p", `[{"op":"add","path":"/spec/replicatedJobs/0/replicas","value":1}]`).Exits(0)
		js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(0).Says(`stop: +js-w-1`)
		js.has(1, 1, before)
		if js.get().GetUID() != uid {
			t.Error("the JobSet was replaced although the server took the edit")
		}
	})

	t.Run("down", func(t *testing.T) {
		js := jobsetStart(newTerminal(t), "jobs=2")
		before := js.pods()
		cluster.StopJobSet()
		js.Kubectl("jobset", "scale", "js", "--replicas=3", "--yes").Exits(1).Says(`the JobSet controller does not answer`)
		js.has(2, 2, before)
	})
}

func jobsetExemptFromValidation(t *testing.T, namespace string) {
	t.Helper()
	api := cluster.Client.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	list, err := api.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, config := range list.Items {
		if i := slices.IndexFunc(config.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == "vjobset.kb.io" }); i >= 0 {
			config.Webhooks[i].NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "kubernetes.io/metadata.name", Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}},
			}}
			_, err := api.Update(t.Context(), &config, metav1.UpdateOptions{})
			must(t, err)
		}
	}
}
