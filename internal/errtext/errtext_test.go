package errtext

import (
	"strings"
	"testing"
)

const rule = `ruleN != false (container "appN" must set securityContext.allowPrivilegeEscalation=false), capabilitiesN (container "appN" must set securityContext.capabilities.drop=["ALL"]), `

var (
	id        = strings.Repeat("0123456789abcdef", 4)
	manyRules = strings.ReplaceAll(rule, "N", "1") + strings.ReplaceAll(rule, "N", "2") + strings.ReplaceAll(rule, "N", "3")
	padding   = strings.Repeat("while handling step seven of the plan: ", 3) + strings.Repeat("field=value, other=thing, ", 30)
)

// Messages in the form that real drivers write them, with the facts that must survive.
var examples = map[string][]string{
	`pods "a" is refused, it violates PodSecurity "restricted:latest": ` + manyRules: {"violates PodSecurity"},
	"rpc error: code = Internal desc = mount failed: exit status 32\nMounting command: mount\nMounting arguments: -t nfs a:/b /var/lib/kubelet/pods/1/volumes/c\nOutput: mount.nfs: Connection timed out": {
		"mount failed: exit status 32 mount.nfs: Connection timed out"},
	`failed to setup network for sandbox "` + id + `": plugin type="aws-cni" failed (add): add cmd: failed to assign an IP address to container`: {
		`failed to setup network: plugin type="aws-cni"`, "failed to assign an IP address"},
	"cannot attach: " + padding + "the disk quota is exceeded, " + padding: {"cannot attach", "the disk quota is exceeded"},
	"cannot attach: " + padding + "the moon is in the way":                 {"cannot attach", "the moon is in the way"},
	"image app@sha256:" + id + " is unsigned":                              {id},
	`Retriable: false, RetryAfter: 0s, HTTPStatusCode: 403, RawError: {"error":{"code":"AuthorizationFailed","message":"The client 'a' with object id 'a' does not have authorization to perform action 'Microsoft.Compute/disks/read' over scope '/subscriptions/` +
		strings.Repeat("long/", 60) + `' or the scope is invalid. If access was recently granted, please refresh your credentials."}}`: {"does not have authorization to perform action"},
}

func TestGistKeepsTheFact(t *testing.T) {
	for message, facts := range examples {
		got := Gist(message)
		for _, fact := range facts {
			if !strings.Contains(got, fact) || len(got) > Limit {
				t.Errorf("%q is not in %q (%d bytes)", fact, got, len(got))
			}
		}
	}
}

func TestGistQuotesWhatItKeeps(t *testing.T) {
	for message, want := range map[string]string{
		"TypeError: connect() takes no arguments": "TypeError: connect() takes no arguments",
		`got "/kubepods/` + id + `" instead`:      `got "/kubepods/" instead`,
		`name "web" is reserved for "` + id + `"`: `name "web" is reserved for 0123456789ab`,
		"sandbox k8s_web_0(" + id + "): no route": "sandbox k8s_web_0: no route",
	} {
		if got := Gist(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACutNeverBaresASecret(t *testing.T) {
	if got := Fit(padding+"access denied for postgres://app:hunter2@db/shop, "+padding, 100); strings.Contains(got, "hunter2") {
		t.Error(got)
	}
}

func FuzzFit(f *testing.F) {
	for message := range examples {
		f.Add(message, uint8(80))
	}
	f.Fuzz(func(t *testing.T, message string, extra uint8) {
		limit := 40 + int(extra)
		if got := Fit(message, limit); len(got) > limit || strings.Contains(got, "\n") || len(Gist(message)) > Limit {
			t.Fatalf("%q gives %q for limit %d", message, got, limit)
		}
	})
}
