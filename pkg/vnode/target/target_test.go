package target

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

const (
	plainSpec = `containers: [{name: c, image: i}]`
	aimedSpec = plainSpec + `, nodeSelector: {kubernetes.io/hostname: vk}, tolerations: [{key: virtual-kubelet.io/provider, operator: Equal, value: acme, effect: NoSchedule}]`
)

func target(t *testing.T, n observed.Node, manifest string) (*Result, error) {
	t.Helper()
	manifests, err := client.ParseManifests("in.yaml", []byte(manifest))
	vnodetest.Must(t, err)
	return destination{n}.target(manifests, vnodetest.Now)
}

func object(apiVersion, kind, body string) string {
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: x}\n" + body + "\n"
}

func expectObject(t *testing.T, got *Result, want string) {
	t.Helper()
	text, err := yaml.Marshal(got.Objects[0])
	vnodetest.Must(t, err)
	if diff := cmp.Diff(vnodetest.Parse[map[string]any](t, want), vnodetest.Parse[map[string]any](t, string(text))); diff != "" {
		t.Error(diff)
	}
}

func TestTargetKinds(t *testing.T) {
	const template, job = "spec: {template: {spec: {POD}}}", "{spec: {template: {spec: {POD}}}}"
	for _, kind := range [][3]string{
		{"v1", "Pod", "spec: {POD}"},
		{"v1", "PodTemplate", "template: {spec: {POD}}"},
		{"v1", "ReplicationController", template},
		{"apps/v1", "Deployment", template},
		{"apps/v1", "ReplicaSet", template},
		{"apps/v1", "StatefulSet", template},
		{"apps/v1", "DaemonSet", template},
		{"batch/v1", "Job", template},
		{"batch/v1", "CronJob", "spec: {jobTemplate: " + job + "}"},
		{"jobset.x-k8s.io/v1alpha2", "JobSet", "spec: {novel: 1, replicatedJobs: [{name: a, template: " + job + "}, {name: b, template: " + job + "}]}"},
		{"comcast.github.io/v1", "KuberhealthyJob", "spec: {timeout: 1m, podSpec: {POD}}"},
		{"comcast.github.io/v1", "KuberhealthyCheck", "spec: {podSpec: {POD}}"},
		{"kuberhealthy.github.io/v2", "HealthCheck", "spec: {podSpec: {spec: {POD}}}"},
		{"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "spec: {leaderWorkerTemplate: {leaderTemplate: {spec: {POD}}, workerTemplate: {spec: {POD}}}}"},
	} {
		t.Run(kind[1], func(t *testing.T) {
			with := func(spec string) string { return object(kind[0], kind[1], strings.ReplaceAll(kind[2], "POD", spec)) }
			// A second pass changes nothing more.
			for _, spec := range []string{plainSpec, aimedSpec} {
				got, err := target(t, vnodetest.Node(t), with(spec))
				vnodetest.Must(t, err)
				expectObject(t, got, with(aimedSpec))
				if len(got.Warnings) > 0 {
					t.Errorf("warnings: %q", got.Warnings)
				}
			}
		})
	}
}

func TestTargetWithoutHostnameLabel(t *testing.T) {
	cordoned := func(n *observed.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "custom", Effect: corev1.TaintEffectNoExecute}, {Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	}
	got, err := target(t, vnodetest.Node(t, vnodetest.Unlabelled(corev1.LabelHostname), cordoned), object("v1", "Pod", "spec: {"+plainSpec+"}"))
	vnodetest.Must(t, err)
	expectObject(t, got, object("v1", "Pod", "spec: {"+plainSpec+`, tolerations: [{key: custom, operator: Exists, effect: NoExecute}],
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [vk]}]}]}}}}`))
}

func TestTargetObjections(t *testing.T) {
	pod := func(fields string) string { return object("v1", "Pod", "spec: {"+plainSpec+", "+fields+"}") }
	for manifest, want := range map[string]string{
		pod("nodeName: other"):           `error: in.yaml: pod template of Pod x: nodeName binds it to node "other"`,
		pod("nodeSelector: {disk: ssd}"): "error: in.yaml: pod template of Pod x: nodeSelector asks for disk=ssd",
		pod("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: type, operator: DoesNotExist}]}]}}}"): "affinity excludes",
		pod("toleration: []"): `error: in.yaml: unknown field "spec.toleration"; did you mean "tolerations"?`,
		object("apps/v1", "Deployment", "spec: {template: {"+plainSpec+"}}"):                     "check its indentation",
		object("comcast.github.io/v1", "KuberhealthyJob", "spec: {podSpec: {nodeselector: {}}}"): "nodeselector",
		object("v1", "ConfigMap", ""):                        "error: in.yaml: this ConfigMap has no pod template",
		pod("nodeSelector: {kubernetes.io/hostname: other}"): "warning: Pod x: replaced its selector",
		pod("hostNetwork: true"):                             "warning: Pod x: provider azure cannot run spec.hostNetwork",
		pod("") + "---\n" + object("example.com/v1", "Thing", "spec: {pattern: {spec: {containers: []}}}"): "warning: Thing x: no pod template found",
	} {
		if got := outcome(target(t, vnodetest.Node(t, vnodetest.OnAzure), manifest)); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %q, want %q", manifest, got, want)
		}
	}
}

func TestTargetKeepsEveryDocument(t *testing.T) {
	manifest := object("v1", "Pod", "spec: {"+plainSpec+"}") + "---\n" + object("v1", "ConfigMap", "")
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		got, err := target(t, vnodetest.Node(t), strings.ReplaceAll(manifest, "\n", ending))
		vnodetest.Must(t, err)
		if len(got.Objects) != 2 {
			t.Errorf("with line ending %q: %d objects, want 2", ending, len(got.Objects))
		}
	}
}

func TestTargetRefusesTypos(t *testing.T) {
	const template = "{spec: {template: {spec: {" + plainSpec + "}}}}"
	jobSet := func(second string) string {
		return object("jobset.x-k8s.io/v1alpha2", "JobSet", "spec: {replicatedJobs: [{name: a, template: "+template+"}, {name: b, "+second+"}]}")
	}
	good := object("v1", "Pod", "spec: {"+plainSpec+"}") + "---\n"
	for manifest, want := range map[string]string{
		object("apps/v1", "Deploymnet", "spec: {template: {spec: {"+plainSpec+"}}}"):   `in.yaml: unknown kind "Deploymnet"`,
		good + object("v1", "Pdo", "spec: {"+plainSpec+"}"):                            `in.yaml:6: unknown kind "Pdo"`,
		good + object("comcast.github.io/v1", "KuberHealthyJob", ""):                   `in.yaml:6: unknown kind "KuberHealthyJob"`,
		jobSet("templates: " + template):                                               "in.yaml: spec.replicatedJobs[1].template is missing",
		jobSet("template: " + strings.Replace(template, "containers", "container", 1)): `in.yaml: spec.replicatedJobs[1].template: unknown field "spec.template.spec.container"`,
	} {
		if _, err := target(t, vnodetest.Node(t), manifest); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", manifest, err, want)
		}
	}
}

func TestTargetPassesNewerFieldsOn(t *testing.T) {
	const newer = "gravity: low, tolerations: [{key: a, operator: Exists, season: winter}"
	got, err := target(t, vnodetest.Node(t), object("v1", "Pod", "spec: {"+plainSpec+", nodeSelector: null, "+newer+"]}"))
	vnodetest.Must(t, err)
	expectObject(t, got, object("v1", "Pod", "spec: {"+strings.Replace(aimedSpec, "tolerations: [", newer+", ", 1)+"}"))
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "spec.gravity, spec.tolerations[0].season") {
		t.Errorf("warnings: %q", got.Warnings)
	}
}

func TestTargetKnowsHowVendorsPlacePods(t *testing.T) {
	for label, want := range map[[2]string]string{
		{"eks.amazonaws.com/compute-type", "fargate"}: "error: no selector or toleration sends a pod",
		{"liqo.io/type", "virtual-node"}:              "warning: Liqo holds a pod",
		{"virtual-kubelet.io/provider", "admiralty"}:  "warning: Admiralty starts only pods",
	} {
		n := vnodetest.Node(t, func(n *observed.Node) { n.Labels[label[0]] = label[1] })
		if got := outcome(target(t, n, object("v1", "Pod", "spec: {"+plainSpec+"}"))); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func outcome(result *Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return "warning: " + strings.Join(result.Warnings, "; ")
}
