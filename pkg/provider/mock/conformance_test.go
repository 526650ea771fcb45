package mock_test

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/providertest"
)

const prefix = "mock.kubectl-trio.io/"

func open(t *testing.T, owner string, settings provider.Values) provider.Provider {
	t.Helper()
	p, err := mock.Definition().Open(t.Context(), provider.Options{Node: "n", Owner: owner, Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestConformance(t *testing.T) {
	for name, settings := range map[string]provider.Values{
		"in memory": {}, "bare": {"bare": "true"}, "on disk": {"stateDir": t.TempDir()},
	} {
		t.Run(name, func(t *testing.T) {
			providertest.Run(t, providertest.Config{
				Open:  func(t *testing.T, owner string) provider.Provider { return open(t, owner, settings) },
				Image: "any",
				Simulate: func(pod *corev1.Pod, b providertest.Behavior) {
					pod.Annotations = map[string]string{prefix + "log": b.Output, prefix + "memory": "1Mi"}
					if !b.Lingers {
						pod.Annotations[prefix+"exit-code"] = strconv.Itoa(b.ExitCode)
					}
				},
			})
		})
	}
}
