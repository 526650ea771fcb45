package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
)

// Scripts about Kueue have this command:
//
//	kueue [RESOURCE=QUOTA...]   puts $NS under the real Kueue; see useKueue
func init() {
	scriptCommands["kueue"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(useKueue(ts.Getenv("NS"), args...))
	}
}

// inTeamQueue is the setting of jobsetManifest that names the queue which useKueue makes.
const inTeamQueue = "meta=labels: {kueue.x-k8s.io/queue-name: team}"

// These settings make a JobSet elastic, and have Kueue hold its new pods.
const (
	elasticInTeamQueue = inTeamQueue + `, annotations: {kueue.x-k8s.io/elastic-job: "true"}`
	withElasticGate    = "pod=schedulingGates: [{name: kueue.x-k8s.io/elastic-job}]"
)

var startKueue = sync.OnceValue(func() error { return cluster.RestartKueue(context.Background(), sandbox.KueueOptions{}) })

// UnderKueue puts the test's namespace under the real Kueue; see useKueue.
func (term *terminal) UnderKueue(quotas ...string) *terminal {
	term.t.Helper()
	must(term.t, useKueue(term.Namespace, quotas...))
	return term
}

// reconfigureKueue changes Kueue for the whole cluster until the test ends, so that must run alone.
func reconfigureKueue(t *testing.T, opts sandbox.KueueOptions) {
	t.Helper()
	must(t, startKueue())
	t.Cleanup(func() { must(t, cluster.RestartKueue(context.Background(), sandbox.KueueOptions{})) })
	must(t, cluster.RestartKueue(t.Context(), opts))
}

// useKueue starts Kueue if need be, and gives the namespace the LocalQueue "team". That feeds a
// ClusterQueue named as the namespace is, with quotas such as "cpu=8" in the flavor "standard".
// A Workload of the WorkloadPriorityClass "urgent" preempts others there.
func useKueue(namespace string, quotas ...string) error {
	if err := startKueue(); err != nil {
		return err
	}
	ctx := context.Background()
	label := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}}}`, sandbox.KueueLabel)
	_, err := cluster.Client.Kube.CoreV1().Namespaces().Patch(ctx, namespace, types.MergePatchType, label, metav1.PatchOptions{})
	if err != nil {
		return err
	}
	if len(quotas) == 0 {
		quotas = []string{"cpu=8"}
	}
	var covered, amounts string
	for _, quota := range quotas {
		name, amount, _ := strings.Cut(quota, "=")
		covered += name + ","
		amounts += fmt.Sprintf("{name: %s, nominalQuota: %q},", name, amount)
	}
	for _, object := range []struct{ resource, fields string }{
		{"resourceflavors", `kind: ResourceFlavor, metadata: {name: standard}`},
		{"workloadpriorityclasses", `kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 1000`},
		{"clusterqueues", fmt.Sprintf(`kind: ClusterQueue, metadata: {name: %s}, spec: {
			namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority},
			resourceGroups: [{coveredResources: [%s], flavors: [{name: standard, resources: [%s]}]}]}`, namespace, covered, amounts)},
		{"localqueues", fmt.Sprintf(`kind: LocalQueue, metadata: {name: team, namespace: %s}, spec: {clusterQueue: %[1]s}`, namespace)},
	} {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{apiVersion: kueue.x-k8s.io/v1beta2, "+object.fields+"}"), obj); err != nil {
			return err
		}
		api := cluster.Client.Dynamic.Resource(kueueResource(object.resource)).Namespace(obj.GetNamespace())
		if _, err := api.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "test"}); err != nil {
			return err
		}
	}
	return poll(func() bool {
		queue, err := cluster.Client.Dynamic.Resource(kueueResource("localqueues")).Namespace(namespace).Get(ctx, "team", metav1.GetOptions{})
		return err == nil && matches(`status:True type:Active`, fmt.Sprint(queue.Object["status"]))
	})
}

func kueueResource(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: name}
}
