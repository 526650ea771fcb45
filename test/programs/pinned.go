package programs

import (
	"cmp"
	"os"
	"runtime"
	"strings"
)

// Kubernetes is the control plane and kubectl.
func Kubernetes() Package {
	version := strings.TrimPrefix(cmp.Or(os.Getenv(KubernetesVersionEnv), "1.34.3"), "v")
	return Package{
		Name: "kubernetes", Version: version,
		Programs:   []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"},
		Conda:      []string{"kubernetes-server", "kubernetes-client"},
		ReleaseURL: "https://dl.k8s.io/release/v" + version + "/bin/" + runtime.GOOS + "/" + runtime.GOARCH,
	}
}

// The other programs, at the versions that the project is tested with.
var (
	Nomad          = Conda("nomad", "1.11.3")
	GolangciLint   = Conda("golangci-lint", "2.12.2")
	Goreleaser     = Conda("goreleaser", "2.11.2")
	Actionlint     = Conda("actionlint", "1.7.12")
	Jq             = Conda("jq", "1.8.2")
	Zsh            = Conda("zsh", "5.9")
	BashCompletion = Package{
		Name: "bash-completion", Version: "2.11", Conda: []string{"bash-completion"},
		Scripts: []string{"share/bash-completion/bash_completion"},
	}

	// Etcd is 3.6 from its module: with the 3.4 that distributions package,
	// watches on quiet resources fail with "Too large resource version".
	Etcd   = GoTool{Name: "etcd", Module: "go.etcd.io/etcd/server/v3"}
	JobSet = GoTool{Name: "jobset", Module: "sigs.k8s.io/jobset", Files: []string{
		"config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml",
		"config/components/webhook/manifests.yaml",
	}}
	Kueue = GoTool{Name: "kueue", Module: "sigs.k8s.io/kueue", Main: ".", Files: []string{
		"config/components/crd/bases",
		"config/components/webhook/manifests.yaml",
	}}
	Kuberhealthy = GoTool{Name: "kuberhealthy", Module: "github.com/kuberhealthy/kuberhealthy/v2", Main: "cmd/kuberhealthy"}
	// Checker is a check built on the client library of that Kuberhealthy.
	Checker = GoTool{Name: "checker", Module: "github.com/kuberhealthy/kuberhealthy/v2", Main: "."}
	// Kwok is the benchmark's peer for the mock provider.
	Kwok = GoTool{Name: "kwok", Module: "sigs.k8s.io/kwok", Main: "cmd/kwok", Files: []string{
		"kustomize/stage/node/fast/node-initialize.yaml",
		"kustomize/stage/node/heartbeat-with-lease/node-heartbeat-with-lease.yaml",
		"kustomize/stage/pod/fast/pod-ready.yaml",
		"kustomize/stage/pod/fast/pod-delete.yaml",
	}}
)
