package diagnosis

import "testing"

func TestRefusalCause(t *testing.T) {
	for message, want := range map[string]Cause{
		`Error creating: pods "a" is forbidden: exceeded quota: gpus, requested: pods=1`:        "quota-exceeded",
		`pods "a" is forbidden: failed quota: q: must specify limits.cpu for: main`:             "quota-exceeded",
		`pods "a" is forbidden: insufficient quota to match these scopes: [{PriorityClass In}]`: "quota-exceeded",
		`failed calling webhook "quota.example.com": connection refused`:                        "pod-create-rejected",
		`admission webhook "budget.example.com" denied the request: forbidden: exceeded quota`:  "pod-create-rejected",
		`pods "quota-0" is forbidden: error looking up service account shop/quota`:              "pod-create-rejected",
	} {
		if got := RefusalCause(message); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}
