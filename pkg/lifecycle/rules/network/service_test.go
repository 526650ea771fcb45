package network_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/network"
)

const (
	missingImage = "x: not found"
	deploymentX  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x, namespace: shop},
spec: {replicas: %d, selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}}}, status: {%s}}`
	overQuota = `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate,
message: 'pods "x-1" is forbidden: exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1'}]`
	balancer = "type: LoadBalancer, selector: {app: x}, ports: [{port: 80}]"
)

func listening(s *scene.Scene) {
	s.Ready(2).Main().Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
}

var serviceX = corev1.ObjectReference{Kind: "Service", Namespace: "shop", Name: "x"}

func TestService(t *testing.T) {
	scene.RunObjectCases(t, evidence.ServiceKind, []scene.ObjectCase{
		{Name: "one ready pod is enough", Causes: "healthy", Fact: "1 of 2 pods ready", Build: func(s *scene.Scene) {
			s.AddService("x", "").Crashing("x-1", "x", "boom")
			s.AddPod("x-2", "x").Ready(2)
		}},
		{Name: "no ready pod", Causes: "container-crash", Fact: "boom", Build: func(s *scene.Scene) {
			s.AddService("x", "").Crashing("x-1", "x", "boom")
		}},
		{Name: "ready only between two crashes", Causes: "oom-killed", Fact: "memory", Build: func(s *scene.Scene) {
			s.AddService("x", "").AddPod("x-1", "x").CameBack(7, 1, 0)
		}},
		{Name: "a misspelt selector", Causes: "service-selects-nothing", Fact: "the nearest, cart-1, has app=cartservice", Build: func(s *scene.Scene) {
			s.Live(evidence.PodKind).AddService("x", "selector: {app: cart-service}").AddPod("cart-1", "cartservice").Ready(2)
			s.AddPod("db-1", "db").Ready(2)
		}},
		{Name: "letters in the wrong order", Causes: "service-selects-nothing", Fact: "has app=web", Build: func(s *scene.Scene) {
			s.Live(evidence.PodKind).AddService("x", "selector: {app: wbe}").AddPod("web-1", "web").Ready(2)
		}},
		{Name: "scaled to nothing", Causes: "service-selects-nothing", Fact: "deployment/x has none: it is scaled to 0", Build: func(s *scene.Scene) {
			s.Live(evidence.PodKind).AddService("x", "").AddYAML(fmt.Sprintf(deploymentX, 0, ""))
		}},
		{Name: "its pods are on their way", Causes: "service-selects-nothing", Verdict: diagnosis.Waiting, Build: func(s *scene.Scene) {
			s.Live(evidence.PodKind).AddService("x", "").AddYAML(fmt.Sprintf(deploymentX, 1, ""))
		}},
		{Name: "its pods are refused", Causes: "service-selects-nothing", Fact: "exceeded quota", Root: "Deployment/x: quota-exceeded", Build: func(s *scene.Scene) {
			s.Live(evidence.PodKind).AddService("x", "").AddYAML(fmt.Sprintf(deploymentX, 1, overQuota))
		}},
		{Name: "a file with no pods proves nothing", Causes: "unknown", Fact: "at hand", Build: func(s *scene.Scene) { s.AddService("x", "") }},
		{Name: "a misspelt port name", Causes: "service-port-mismatch", Fact: `"htp", which its pods lack: they declare http (8080)`, Build: func(s *scene.Scene) {
			listening(s.AddService("x", "selector: {app: x}, ports: [{port: 80, targetPort: htp}]").AddPod("x-1", "x"))
		}},
		{Name: "a port need not be declared", Causes: "healthy", Fact: "evidence: sends port 80 to 9090", Build: func(s *scene.Scene) {
			listening(s.AddService("x", "selector: {app: x}, ports: [{port: 80, targetPort: 9090}]").AddPod("x-1", "x"))
		}},
		{Name: "an alias", Causes: "healthy", Fact: "db.example", Build: func(s *scene.Scene) { s.AddService("x", "type: ExternalName, externalName: db.example") }},
		{Name: "endpoints by hand", Causes: "healthy", Fact: "1 of 1 endpoint", Build: func(s *scene.Scene) {
			s.AddService("x", "ports: [{port: 80}]").AddYAML(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice,
metadata: {name: x-1, namespace: shop, labels: {kubernetes.io/service-name: x}}, endpoints: [{addresses: [192.0.2.1]}]}`)
		}},
		{Name: "no controller for load balancers", Causes: "healthy", Fact: "no controller has given it an outside address", Build: func(s *scene.Scene) {
			s.AddService("x", balancer).AddPod("x-1", "x").Ready(2)
		}},
		{Name: "a load balancer on its way", Causes: "load-balancer-pending", Fact: "no address yet", Build: func(s *scene.Scene) {
			s.AddService("x", balancer).EventAbout(serviceX, 5, 1, "EnsuringLoadBalancer", "Ensuring load balancer").AddPod("x-1", "x").Ready(2)
		}},
		{Name: "a load balancer that fails", Causes: "load-balancer-failed", Fact: "suitable subnets", Build: func(s *scene.Scene) {
			s.AddService("x", balancer).EventAbout(serviceX, 5, 1, "SyncLoadBalancerFailed", "could not find any suitable subnets").AddPod("x-1", "x").Ready(2)
		}},
	})
}

func ingress(s *scene.Scene, port, more string) *scene.Scene {
	return s.Live(evidence.PodKind, evidence.ServiceKind).AddYAML(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress,
metadata: {name: x, namespace: shop}, spec: {%s rules: [{host: shop.example, http: {paths: [{path: /api, backend: {service: {name: api, port: {%s}}}}]}}]}}`, more, port))
}

func TestIngress(t *testing.T) {
	scene.RunObjectCases(t, network.IngressKind, []scene.ObjectCase{
		{Name: "well", Causes: "healthy", Fact: "1 backend", Build: func(s *scene.Scene) {
			ingress(s, "number: 80", "").AddService("api", "").AddPod("api-1", "api").Ready(2)
		}},
		{Name: "no such Service", Causes: "service-missing", Fact: "shop.example/api goes to Service api, which does not exist",
			Root: "Service/api: service-missing", Build: func(s *scene.Scene) { ingress(s, "number: 80", "") }},
		{Name: "no such port", Causes: "service-port-mismatch", Fact: "no port web, only 80", Root: "Service/api: service-port-mismatch", Build: func(s *scene.Scene) {
			ingress(s, "name: web", "").AddService("api", "").AddPod("api-1", "api").Ready(2)
		}},
		{Name: "on to the end of the chain", Causes: "container-crash", Fact: "api-1", Root: "Pod/db-1: image-not-found", Build: func(s *scene.Scene) {
			ingress(s, "number: 80", "").AddService("api", "").AddService("db", "").Crashing("api-1", "api", "dial tcp db:80: connection refused")
			s.AddPod("db-1", "db").Waiting("main", "ErrImagePull", missingImage)
		}},
		{Name: "no certificate", Causes: "ingress-tls-missing", Fact: `"tls"`, Root: "Secret/tls: ingress-tls-missing", Build: func(s *scene.Scene) {
			ingress(s, "number: 80", "tls: [{secretName: tls}],").Live(evidence.SecretKind).AddService("api", "").AddPod("api-1", "api").Ready(2)
		}},
		{Name: "no such class", Causes: "ingress-class-missing", Fact: `"ngnix"`, Build: func(s *scene.Scene) {
			ingress(s, "number: 80", "ingressClassName: ngnix,").Live(schema.GroupKind{Group: "networking.k8s.io", Kind: "IngressClass"})
			s.AddService("api", "").AddPod("api-1", "api").Ready(2)
		}},
	})
}
