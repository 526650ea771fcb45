package objects_test

import (
	"cmp"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/objects"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/storage"
)

// object adds "x", which was created an hour before the scene's pod.
func object(s *scene.Scene, version, kind, metadata, rest string) *scene.Scene {
	if kind != "Node" && kind != "Namespace" {
		metadata += " namespace: shop,"
	}
	return s.AddYAML(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {%s name: x, uid: uid-x, creationTimestamp: "2026-03-01T11:00:00Z"}, %s}`,
		version, kind, metadata, rest))
}

func about(kind string) corev1.ObjectReference {
	return corev1.ObjectReference{Kind: kind, Namespace: "shop", Name: "x"}
}

const deleted = `deletionTimestamp: "2026-03-01T12:00:00Z",`

func TestCronJob(t *testing.T) {
	const (
		template = "template: {spec: {containers: [{name: main, image: '%s'}]}}"
		recently = `lastScheduleTime: "2026-03-01T12:00:00Z"`
		longAgo  = `lastScheduleTime: "2026-03-01T11:10:00Z"`
	)
	cronJob := func(s *scene.Scene, spec, status string) *scene.Scene {
		return object(s, "batch/v1", "CronJob", "", fmt.Sprintf("spec: {%s jobTemplate: {spec: {"+template+"}}}, status: {%s}",
			cmp.Or(spec, "schedule: '*/5 * * * *',"), "app:2", status))
	}
	run := func(s *scene.Scene, name, at, image, status string) *scene.Scene {
		return s.AddYAML(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: shop, uid: uid-%[1]s, creationTimestamp: "2026-03-01T%s:00Z",
ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: x, uid: uid-x, controller: true}]}, spec: {`+template+`}, status: {%s}}`, name, at, image, status))
	}
	const complete = "succeeded: 1, conditions: [{type: Complete, status: 'True'}]"
	scene.RunObjectCases(t, evidence.CronJobKind, []scene.ObjectCase{
		{Name: "never due", Causes: "healthy", Fact: "yet to come", Build: func(s *scene.Scene) { cronJob(s, "schedule: '30 11 * * *',", "") }},
		{Name: "due in its own zone", Causes: "cronjob-missed-schedule", Fact: "32m overdue", Build: func(s *scene.Scene) {
			cronJob(s, "schedule: '30 11 * * *', timeZone: UTC,", "")
		}},
		{Name: "suspended", Causes: "workload-suspended", Fact: "suspended", Build: func(s *scene.Scene) { cronJob(s, "schedule: '@daily', suspend: true,", "") }},
		{Name: "the last run failed", Causes: "container-crash", Fact: "code 4", Build: func(s *scene.Scene) {
			run(cronJob(s, "", recently), "w", "12:00", "app:2", scene.JobFailed)
			s.Add(s.OwnedBy(evidence.JobKind, "a").Failed("", "").Ended("main", scene.Run("Error", 4, 2, 5)).Pod)
		}},
		{Name: "a new run does not hide that", Causes: "job-failed", Fact: "its run a", Root: "Job/a: job-failed", Build: func(s *scene.Scene) {
			run(run(cronJob(s, "", recently), "a", "11:55", "app:2", scene.JobFailed), "b", "12:00", "app:2", "active: 1")
		}},
		{Name: "a later success does", Causes: "healthy", Fact: "b, succeeded", Build: func(s *scene.Scene) {
			run(run(cronJob(s, "", recently), "a", "11:55", "app:2", scene.JobFailed), "b", "12:00", "app:2", complete)
		}},
		{Name: "a failure of an earlier template", Causes: "healthy", Fact: "has changed since run a failed", Build: func(s *scene.Scene) {
			run(cronJob(s, "", recently), "a", "12:00", "app:1", scene.JobFailed)
		}},
		{Name: "a run that left no trace", Causes: "unknown", Fact: "no recorded success", Build: func(s *scene.Scene) { cronJob(s, "", recently) }},
		{Name: "blocked by a long run", Causes: "cronjob-missed-schedule", Fact: "Job a still runs", Build: func(s *scene.Scene) {
			cronJob(s, "schedule: '*/5 * * * *', concurrencyPolicy: Forbid,", longAgo+", active: [{name: a}]")
		}},
		{Name: "its Jobs are refused", Causes: "quota-exceeded", Fact: "count/jobs.batch", Build: func(s *scene.Scene) {
			cronJob(s, "", longAgo).EventAbout(about("CronJob"), 5, 1, "FailedCreate",
				`Error creating job: jobs.batch "x-1" is forbidden: exceeded quota: q, requested: count/jobs.batch=1`)
		}},
		{Name: "a schedule that is none", Causes: "healthy", Build: func(s *scene.Scene) { cronJob(s, "schedule: 'TZ=UTC',", "") }},
	})
}

func TestClaim(t *testing.T) {
	claim := func(s *scene.Scene, metadata, spec, status string) *scene.Scene {
		return object(s, "v1", "PersistentVolumeClaim", metadata, fmt.Sprintf("spec: {%s}, status: {%s}", spec, status))
	}
	const (
		lazy    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy}, volumeBindingMode: WaitForFirstConsumer}"
		growing = "phase: Bound, capacity: {storage: 1Gi}"
		twoGi   = "resources: {requests: {storage: 2Gi}}"
	)
	scene.RunObjectCases(t, evidence.ClaimKind, []scene.ObjectCase{
		{Name: "bound", Causes: "healthy", Fact: "pv1", Build: func(s *scene.Scene) { claim(s, "", "volumeName: pv1", "phase: Bound") }},
		{Name: "lost", Causes: "pvc-lost", Fact: "pv1", Build: func(s *scene.Scene) { claim(s, "", "volumeName: pv1", "phase: Lost") }},
		{Name: "a class in the beta annotation", Causes: "pvc-unbound", Fact: "StorageClass fast does not exist", Build: func(s *scene.Scene) {
			claim(s, "annotations: {volume.beta.kubernetes.io/storage-class: fast},", "", "phase: Pending").Live(storage.ClassKind)
		}},
		{Name: "just asked for", Causes: "pvc-unbound", Verdict: diagnosis.Waiting, Build: func(s *scene.Scene) {
			claim(s, "", "storageClassName: fast", "phase: Pending").EventAbout(about("PersistentVolumeClaim"), 115, 1, "ExternalProvisioning", "Waiting")
		}},
		{Name: "no consumer", Causes: "pvc-awaiting-consumer", Fact: "first consumer", Build: func(s *scene.Scene) {
			claim(s, "", "storageClassName: lazy", "phase: Pending").AddYAML(lazy)
		}},
		{Name: "a consumer that does not fit", Causes: "unschedulable-resources", Fact: "Insufficient cpu", Build: func(s *scene.Scene) {
			claim(s, "", "storageClassName: lazy", "phase: Pending").AddYAML(lazy).AddPod("a", "a").Claim("x").
				Unscheduled("0/1 nodes are available: 1 Insufficient cpu.")
		}},
		{Name: "deleted while in use", Causes: "pvc-in-use", Fact: "pod a", Build: func(s *scene.Scene) {
			claim(s, deleted, "", "phase: Bound").AddPod("a", "a").Claim("x").Ready(2)
		}},
		{Name: "growing", Causes: "pvc-changing", Fact: "from 1Gi to 2Gi", Build: func(s *scene.Scene) { claim(s, "", twoGi, growing) }},
		{Name: "unable to grow", Causes: "pvc-change-failed", Fact: "over the limit", Build: func(s *scene.Scene) {
			claim(s, "", twoGi, growing+", conditions: [{type: ControllerResizeError, status: 'True', message: over the limit}]")
		}},
		{Name: "broken", Causes: "volume-unhealthy", Fact: "DataLoss: DiskFailed", Build: func(s *scene.Scene) {
			claim(s, "", "", "phase: Bound, healthStatus: {healthConditions: [{status: DataLoss, reason: DiskFailed}]}")
		}},
	})
}

func TestAutoscaler(t *testing.T) {
	hpa := func(s *scene.Scene, able, active string) *scene.Scene {
		return object(s, "autoscaling/v2", "HorizontalPodAutoscaler", "", fmt.Sprintf(`spec: {maxReplicas: 5,
scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: w}, metrics: [{type: Resource, resource: {name: cpu, target: {averageUtilization: 50}}}]},
status: {conditions: [{type: AbleToScale, %s}, {type: ScalingActive, %s}]}`, able, active))
	}
	const yes, noMetric = "status: 'True'", "status: 'False', reason: FailedGetResourceMetric, message: "
	web := scene.WorkloadYAML(evidence.DeploymentKind, "selector: {}", "")
	scene.RunObjectCases(t, objects.AutoscalerKind, []scene.ObjectCase{
		{Name: "well", Causes: "healthy", Fact: "deployment/w", Build: func(s *scene.Scene) { hpa(s, yes, yes) }},
		{Name: "not yet seen", Causes: "pods-pending", Build: func(s *scene.Scene) { hpa(s, "", "") }},
		{Name: "no target", Causes: "hpa-target-missing", Fact: `Deployment "w"`, Build: func(s *scene.Scene) { hpa(s, yes, yes).Live(evidence.DeploymentKind) }},
		{Name: "no request", Causes: "hpa-request-missing", Fact: "container main", Build: func(s *scene.Scene) {
			hpa(s, yes, noMetric+"missing request for cpu in container main of Pod a")
		}},
		{Name: "no metrics API", Causes: "hpa-no-metrics", Fact: "(get pods.metrics.k8s.io); container main also needs a request for cpu", Build: func(s *scene.Scene) {
			hpa(s, yes, noMetric+"the server could not find the requested resource (get pods.metrics.k8s.io)").AddYAML(web).AddPod("a", "a")
		}},
		{Name: "no metrics of broken pods", Causes: "hpa-no-metrics", Root: "Pod/a: container-crash", Build: func(s *scene.Scene) {
			hpa(s, yes, noMetric+"did not receive metrics for targeted pods").AddYAML(web).Add(s.OwnedBy(evidence.DeploymentKind, "a").Looping("Error", 1).Pod)
		}},
		{Name: "a rival", Causes: "hpa-cannot-scale", Fact: "multiple HPAs", Build: func(s *scene.Scene) {
			hpa(s, yes, "status: 'False', reason: AmbiguousSelector, message: pods are controlled by multiple HPAs")
		}},
		{Name: "an old API version", Causes: "unknown", Fact: "autoscaling/v1", Build: func(s *scene.Scene) {
			object(s, "autoscaling/v1", "HorizontalPodAutoscaler", "", "spec: {}")
		}},
	})
}

func TestBudget(t *testing.T) {
	budget := func(s *scene.Scene, metadata, status string) *scene.Scene {
		return object(s, "policy/v1", "PodDisruptionBudget", metadata, "spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}, status: {"+status+"}")
	}
	scene.RunObjectCases(t, objects.BudgetKind, []scene.ObjectCase{
		{Name: "well", Causes: "healthy", Fact: "1 disruption", Build: func(s *scene.Scene) { budget(s, "", "disruptionsAllowed: 1") }},
		{Name: "stale", Causes: "pods-pending", Build: func(s *scene.Scene) { budget(s, "generation: 2,", "disruptionsAllowed: 1, observedGeneration: 1") }},
		{Name: "no pods", Causes: "pdb-selects-nothing", Fact: "app=a", Build: func(s *scene.Scene) { budget(s, "", "") }},
		{Name: "too tight", Causes: "pdb-blocks-eviction", Fact: "minAvailable 1 leaves none", Build: func(s *scene.Scene) {
			budget(s, "", "expectedPods: 1, currentHealthy: 1, desiredHealthy: 1").AddPod("a-1", "a").Ready(2)
		}},
		{Name: "used up", Causes: "pdb-blocks-eviction", Fact: "pod a-2 is not ready", Root: "Pod/a-2: container-crash", Build: func(s *scene.Scene) {
			budget(s, "", "expectedPods: 2, currentHealthy: 1, desiredHealthy: 1").AddPod("a-1", "a").Ready(2)
			s.Crashing("a-2", "a", "boom")
		}},
	})
}

func TestNode(t *testing.T) {
	node := func(spec, conditions string) func(*scene.Scene) {
		return func(s *scene.Scene) {
			object(s, "v1", "Node", "", "spec: {"+spec+"}, status: {conditions: ["+conditions+"]}")
		}
	}
	const ready = "{type: Ready, status: 'True'}"
	scene.RunObjectCases(t, evidence.NodeKind, []scene.ObjectCase{
		{Name: "well", Causes: "healthy", Fact: "Ready", Build: node("", ready+", {type: DiskPressure, status: 'False'}, {type: EtcdIsVoter, status: 'True'}")},
		{Name: "new", Causes: "starting", Build: node("", "")},
		{Name: "down", Causes: "node-not-ready", Fact: "PLEG is not healthy", Build: node("", "{type: Ready, status: 'False', message: PLEG is not healthy}")},
		{Name: "full", Causes: "node-pressure", Fact: "DiskPressure", Build: node("", ready+", {type: DiskPressure, status: 'True'}")},
		{Name: "no network", Causes: "node-problem", Fact: "no route", Build: node("", ready+", {type: NetworkUnavailable, status: 'True', message: no route}")},
		{Name: "cordoned", Causes: "node-cordoned", Verdict: diagnosis.Waiting, Build: node("unschedulable: true", ready)},
	})
}

func TestNamespace(t *testing.T) {
	namespace := func(s *scene.Scene, metadata, conditions string) *scene.Scene {
		return object(s, "v1", "Namespace", metadata, "status: {conditions: ["+conditions+"]}")
	}
	const content = `{type: NamespaceContentRemaining, status: 'True', message: 'Some resources are remaining: widgets.example.com has 2 resource instances'}`
	scene.RunObjectCases(t, evidence.NamespaceKind, []scene.ObjectCase{
		{Name: "active", Causes: "healthy", Fact: "not judged", Build: func(s *scene.Scene) { namespace(s, "", "") }},
		{Name: "going", Causes: "terminating", Fact: "widgets.example.com", Build: func(s *scene.Scene) { namespace(s, deleted, content) }},
		{Name: "held", Causes: "terminating-finalizer", Fact: "finalizer example.com/hold holds its widgets.example.com", Build: func(s *scene.Scene) {
			namespace(s, deleted, content+`, {type: NamespaceFinalizersRemaining, status: 'True',
message: 'Some content in the namespace has finalizers remaining: example.com/hold in 2 resource instances'}`)
		}},
		{Name: "a dead API", Causes: "namespace-stuck", Fact: "metrics.k8s.io/v1beta1", Root: "Service/metrics: service-missing", Build: func(s *scene.Scene) {
			namespace(s, deleted, `{type: NamespaceDeletionDiscoveryFailure, status: 'True', message: 'Discovery failed for some groups, 1 failing:
unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1'}`).Live(evidence.ServiceKind).
				AddYAML(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
spec: {service: {namespace: shop, name: metrics, port: 443}}, status: {conditions: [{type: Available, status: 'False', reason: ServiceNotFound}]}}`)
		}},
	})
}
