package network_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

const refused = "dial tcp db:80: connect: connection refused"

func brokenDB(s *scene.Scene) {
	s.AddService("db", "").AddPod("db-1", "db").Waiting("main", "ErrImagePull", missingImage)
}

func workingDB(s *scene.Scene) { s.AddService("db", "").AddPod("db-1", "db").Ready(2) }

func nothing(*scene.Scene) {}

func TestACrashLeadsToTheServiceThatItsLogNames(t *testing.T) {
	for name, c := range map[string]struct {
		log, root string
		build     func(*scene.Scene)
	}{
		"its pods are broken":   {refused, "Pod/db-1: image-not-found", brokenDB},
		"a pod behind it":       {"lookup db-1.db.shop.svc.cluster.local: no such host", "Pod/db-1: image-not-found", brokenDB},
		"it is well":            {refused, "", workingDB},
		"it lacks the port":     {"dial tcp db.shop:5432: i/o timeout", "Service/db: service-port-mismatch", workingDB},
		"it selects nothing":    {refused, "Service/db: service-selects-nothing", func(s *scene.Scene) { s.AddService("db", "") }},
		"it does not exist":     {"java.net.UnknownHostException: db.other.svc", "Service/db: service-missing", nothing},
		"nor by its short name": {"Error: getaddrinfo ENOTFOUND db", "Service/db: service-missing", nothing},
		"a host outside":        {"lookup db.example.com: no such host", "", nothing},
		"no such namespace":     {"lookup db.corp: no such host", "", nothing},
		"a name that resolved":  {refused, "", nothing},
		"another fault":         {"connected to db:80\nKeyError: 'MODE'", "", brokenDB},
		"a wrong password":      {"could not connect to db:80: password authentication failed", "", brokenDB},
		"a host alias": {refused, "", func(s *scene.Scene) {
			brokenDB(s)
			s.Pod.Spec.HostAliases = []corev1.HostAlias{{Hostnames: []string{"db"}}}
		}},
		"long ago": {refused, "", func(s *scene.Scene) { brokenDB(s); s.Now = 86400 }},
		"its address alone": {"dial tcp 10.96.0.9:80: connection refused", "Service/db: service-selects-nothing", func(s *scene.Scene) {
			s.AddService("db", "clusterIP: 10.96.0.9, selector: {app: db}, ports: [{port: 80}]")
		}},
		"a headless one takes any port": {"dial tcp db:5432: connection refused", "", func(s *scene.Scene) {
			s.AddService("db", "clusterIP: None, selector: {app: db}, ports: [{port: 80}]").AddPod("db-1", "db").Ready(2)
		}},
		"another of its ports is broken": {refused, "", func(s *scene.Scene) {
			s.AddService("db", "selector: {app: db}, ports: [{port: 80}, {port: 81, targetPort: metrics}]").AddPod("db-1", "db").Ready(2)
		}},
		"two links": {"dial tcp api:80: connection refused", "Pod/db-1: image-not-found", func(s *scene.Scene) {
			s.AddService("api", "").Crashing("api-1", "api", refused)
			brokenDB(s)
		}},
		"on to a node": {refused, "Node/n2: node-not-ready", func(s *scene.Scene) {
			s.AddNode("n2", "4").Status.Conditions[0].Status = corev1.ConditionUnknown
			s.AddService("db", "").AddPod("db-1", "db").Ready(2).Pod.Spec.NodeName = "n2"
		}},
		"a circle": {refused, "", func(s *scene.Scene) {
			s.Pod.Labels = map[string]string{"app": "web"}
			s.Add(s.Pod).AddService("web", "").AddService("db", "").Crashing("db-1", "db", "dial tcp web:80: connection refused")
		}},
		"a circle further on": {refused, "", func(s *scene.Scene) {
			s.AddService("db", "").AddService("api", "").Crashing("db-1", "db", "dial tcp api:80: connection refused")
			s.Crashing("api-1", "api", refused)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t).Looping("Error", 1).Log("main", true, c.log).Live(evidence.PodKind, evidence.ServiceKind)
			c.build(s)
			findings := s.Diagnose().Findings
			scene.ExpectFindings(t, findings, "container-crash", "exited with code 1")
			if got := scene.RootOf(findings); got != c.root {
				t.Errorf("the root is %q, want %q: %+v", got, c.root, findings[0].Evidence)
			}
		})
	}
}

func TestAFileThatLacksTheEvidenceGivesNoRoot(t *testing.T) {
	for name, build := range map[string]func(*scene.Scene){
		"no Services":                   nothing,
		"the Service, but not its pods": func(s *scene.Scene) { s.AddService("db", "") },
	} {
		s := scene.New(t).Looping("Error", 1).Log("main", true, "lookup db.shop.svc: no such host")
		build(s.Add(s.Pod))
		if got := scene.RootOf(s.Diagnose().Findings); got != "" {
			t.Errorf("%s: the root is %s", name, got)
		}
	}
}

func TestAnInitContainerThatWaitsLeadsToTheService(t *testing.T) {
	s := scene.New(t).InitContainer("wait", false).Running("wait", 3).Log("wait", false, "waiting for db\n")
	brokenDB(s)
	if got := scene.RootOf(s.Diagnose().Findings); got != "Pod/db-1: image-not-found" {
		t.Errorf("the root is %q", got)
	}
}

func TestACrashLoopIsNotFinalWhileItsServiceIsOnItsWay(t *testing.T) {
	s := scene.New(t).Looping("Error", 1).Log("main", true, refused)
	s.Status("main").RestartCount = 5
	s.AddService("db", "").AddPod("db-1", "db").Creating()
	if f := s.Diagnose().Findings[0]; f.Permanent || f.Root == nil {
		t.Errorf("got %+v", f)
	}
}

func TestADeadWebhookLeadsToItsService(t *testing.T) {
	refusedBy := func(s *scene.Scene, failure string) *scene.Scene {
		return s.AddYAML(fmt.Sprintf(deploymentX, 1, `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message:
'Internal error occurred: failed calling webhook "w.example": failed to call webhook: Post "https://hook.shop.svc:443/?timeout=10s": `+failure+`'}]`))
	}
	const hook = "selector: {app: hook}, ports: [{port: 443}]"
	scene.RunObjectCases(t, evidence.DeploymentKind, []scene.ObjectCase{
		{Name: "its pod crashes", Causes: "pod-create-rejected", Fact: "w.example", Root: "Pod/hook-1: container-crash", Build: func(s *scene.Scene) {
			refusedBy(s, "no endpoints available").AddService("hook", hook).Crashing("hook-1", "hook", "panic: no certificate")
		}},
		{Name: "the API server's word", Causes: "pod-create-rejected", Root: "Service/hook: service-missing", Build: func(s *scene.Scene) {
			refusedBy(s, `service "hook" not found`)
		}},
		{Name: "it is well", Causes: "pod-create-rejected", Build: func(s *scene.Scene) {
			refusedBy(s, "x509: certificate has expired").AddService("hook", hook).AddPod("hook-1", "hook").Ready(2)
		}},
	})
}
