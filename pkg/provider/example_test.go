package provider_test

import (
	"context"
	"fmt"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
)

// A node starts an attempt, and then learns its outcome from List.
func ExampleProvider() {
	ctx := context.Background()
	p, err := mock.Definition().Open(ctx, provider.Options{Node: "test"})
	if err != nil {
		log.Fatal(err)
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "report", Annotations: map[string]string{
			"mock.kubectl-trio.io/log": "disk full", "mock.kubectl-trio.io/exit-code": "3",
		}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "report:1"}}},
	}
	id := provider.ID{Pod: provider.RefOf(pod), Container: "main"}
	if err := p.Start(ctx, provider.Container{ID: id, Pod: pod, Spec: pod.Spec.Containers[0]}); err != nil {
		log.Fatal(err)
	}

	statuses, err := p.List(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(statuses[0].ID, statuses[0].State, statuses[0].ExitCode)
	if err := p.Logs(ctx, id, provider.LogOptions{}, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// default/report/main#0 Exited 3
	// disk full
}

// A definition's settings are checked before Open sees them.
func ExampleDefinition_Resolve() {
	definition := provider.Definition{Name: "queue", Settings: []provider.Setting{
		{Name: "slots", Type: provider.Int, Default: "4"},
		{Name: "priority", Choices: []string{"low", "high"}},
	}}
	values, _ := definition.Resolve(provider.Values{"priority": "low"}, nil)
	fmt.Println(values.Int("slots"), values.String("priority"))

	_, err := definition.Resolve(provider.Values{"priority": "urgent"}, nil)
	fmt.Println(err)
	// Output:
	// 4 low
	// provider queue: priority must be one of low, high, not "urgent"
}

// The node refuses a pod that needs a feature which its provider lacks.
func ExampleNeeds() {
	spec := &corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{Name: "main", WorkingDir: "/work"}}}
	for _, need := range provider.Needs(spec) {
		fmt.Println(need.Field, "needs", need.Feature)
	}
	// Output:
	// spec.hostNetwork needs hostNetwork
	// spec.containers[main].workingDir needs workingDir
}
