package kinds

import "testing"

func TestCheck(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, want string }{
		{"v1", "Service", ""},
		{"autoscaling/v2", "HorizontalPodAutoscaler", ""},
		{"jobset.x-k8s.io/v9", "JobSet", ""},
		{"example.com/v1", "Deploymnet", ""},
		{"apps/v1", "Deploymnet", `unknown kind "Deploymnet" in apiVersion "apps/v1"; check the spelling of both`},
		{"apps/v1", "deployment", `unknown kind "deployment" in apiVersion "apps/v1"; did you mean Deployment in apps/v1?`},
		{"app/v1", "Deployment", `unknown kind "Deployment" in apiVersion "app/v1"; did you mean Deployment in apps/v1?`},
		{"v1", "Job", `unknown kind "Job" in apiVersion "v1"; did you mean Job in batch/v1?`},
		{"jobset.x-k8s.io/v1alpha2", "Jobset", `unknown kind "Jobset" in apiVersion "jobset.x-k8s.io/v1alpha2", which has JobSet`},
		{"apps/v1/", "Deployment", `apiVersion "apps/v1/" is neither VERSION nor GROUP/VERSION`},
	} {
		var got string
		if err := Check(test.apiVersion, test.kind); err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.apiVersion, test.kind, got, test.want)
		}
	}
}
