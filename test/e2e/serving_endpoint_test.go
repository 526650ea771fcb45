package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
)

func TestServingEndpoint(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-value"
	n := serveMockNode(newTerminal(t))
	n.createSecret("creds", map[string]string{"TOKEN": secret})
	n.createPod("web", "cpu: 250m, memory: 64Mi, log: private", "containers: [{name: main, image: a, envFrom: [{secretRef: {name: creds}}]}]")
	n.createPod("quotes", "fail: command-not-runnable", `restartPolicy: Never,
		containers: [{name: main, image: a, command: ["$(TOKEN)"], envFrom: [{secretRef: {name: creds}}]}]`)
	n.awaitPod("web", servedRunning)
	n.awaitEvents("quotes", regexp.QuoteMeta(`exec: "[redacted]"`))
	n.awaitPod("quotes", "Failed unready main=StartError:128")

	node := n.awaitNode("KubeletReady")
	servedEqual(t, "the address", node.Status.Addresses[0].Address, "127.0.0.1")
	get := func(path, token string) (int, string) {
		t.Helper()
		url := fmt.Sprintf("https://127.0.0.1:%d%s", node.Status.DaemonEndpoints.KubeletEndpoint.Port, path)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		must(t, err)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // the test's own node is self-signed
		response, err := transport.RoundTrip(request)
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		if strings.Contains(string(body), secret) {
			t.Errorf("%s shows a Secret: %s", path, body)
		}
		return response.StatusCode, string(body)
	}
	logs := "/containerLogs/" + n.Namespace + "/web/main"
	for _, path := range []string{logs, "/pods", "/stats/summary", "/metrics/resource", "/logs/?query=kubelet", "/healthz"} {
		for _, token := range []string{"", "expired"} {
			code, _ := get(path, token)
			servedEqual(t, fmt.Sprintf("%s with the token %q", path, token), code, http.StatusUnauthorized)
		}
	}

	// A monitoring account may read usage and nothing else, until it is granted more.
	grant := func(resources string) {
		n.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s},
  rules: [{apiGroups: [""], verbs: [get], resources: [%[2]s], resourceNames: [%[1]s]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: default, namespace: %[1]s}]}`,
			n.name, resources))
	}
	grant("nodes/stats, nodes/metrics")
	token := strings.TrimSpace(n.Kubectl("create", "token", "default").Exits(0).Stdout)
	allowed := func(path string) (body string) {
		eventually(t, path+" is allowed", func() bool {
			var code int
			code, body = get(path, token)
			return code == http.StatusOK
		})
		return body
	}
	var summary stats.Summary
	must(t, json.Unmarshal([]byte(allowed("/stats/summary")), &summary))
	servedEqual(t, "the node's CPU", *summary.Node.CPU.UsageNanoCores, 250_000_000)
	servedEqual(t, "the container's memory", *summary.Pods[0].Containers[0].Memory.WorkingSetBytes, 64<<20)
	if metrics := allowed("/metrics/resource"); !matches(`^container_memory_working_set_bytes\{container="main",namespace="`+n.Namespace+`",pod="web"\} 6.7108864e\+07 \d{13}$`, metrics) {
		t.Errorf("the metrics are\n%s", metrics)
	}
	code, _ := get(logs, token)
	servedEqual(t, "logs without nodes/proxy", code, http.StatusForbidden)

	grant("nodes/proxy, nodes/log")
	if own := allowed("/logs/?query=kubelet"); !strings.Contains(own, "/web: Running") {
		t.Errorf("the node's log is\n%s", own)
	}
	servedEqual(t, "the log", allowed(logs), "private\n")
	if pods := allowed("/pods"); !strings.Contains(pods, `"name":"quotes"`) {
		t.Errorf("/pods gives %s", pods)
	}
	code, _ = get("/exec/"+n.Namespace+"/web/main?command=env&output=1", token)
	servedEqual(t, "exec with only get", code, http.StatusForbidden)
	if log := n.process.soFar(); strings.Contains(log.String(), secret) {
		t.Errorf("a Secret is in the output:\n%s", log)
	}
}

func TestServingTrustsOnlyTheGivenClientCA(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	otherCA, _, err := certutil.GenerateSelfSignedCertKey("other", nil, nil)
	must(t, err)
	n := serveMockNode(term, "--client-ca", term.Write("ca.pem", string(otherCA)))
	n.createPod("web", "log: private", "")
	n.awaitPod("web", servedRunning)
	n.Kubectl("logs", "web").Exits(1).Says("provide credentials")
}
