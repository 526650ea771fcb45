package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// specimenDeployment takes a name, a mock annotation and a CPU request.
const specimenDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata:
      labels: {app: %[1]s, team: shop}
      annotations: {mock.kubectl-trio.io/log: "listening on :8080", %[2]s}
    spec:
      containers:
        - name: main
          image: example.com/shop/%[1]s:1.4.2
          args: [--port=8080]
          env: [{name: MODE, value: production}]
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {cpu: %[3]s, memory: 64Mi}}
`

// specimens are real pods, of which the seeded ones are copies.
type specimens struct {
	healthy *corev1.Pod
	broken  []*corev1.Pod
	events  []*corev1.Event
}

func (b *bench) growSpecimens(ctx context.Context) (s specimens, err error) {
	manifest := fmt.Sprintf(specimenDeployment, "web", "", "10m") +
		fmt.Sprintf(specimenDeployment, "crashing", "mock.kubectl-trio.io/run-for: 100ms, mock.kubectl-trio.io/exit-code: '1'", "10m") +
		fmt.Sprintf(specimenDeployment, "no-image", "mock.kubectl-trio.io/fail: image-not-found", "10m") +
		fmt.Sprintf(specimenDeployment, "too-big", "", "9000")
	if _, err := b.kubectl(ctx, manifest, "create -f -"); err != nil {
		return s, err
	}
	watcher := client.NewWatcher(ctx, b.Client)
	defer watcher.Stop()
	query := client.Query{Namespace: metav1.NamespaceDefault}
	pods := client.Track(watcher, client.Pods, query, client.TrackOptions[corev1.Pod]{})
	err = watcher.Until(ctx, func() (bool, error) {
		s = specimens{}
		for _, pod := range pods.Items() {
			status, _ := json.Marshal(pod.Status)
			switch {
			case pod.Labels["app"] == "web" && pod.Status.Phase == corev1.PodRunning:
				s.healthy = pod
			case strings.Contains(string(status), "BackOff") || strings.Contains(string(status), "Insufficient cpu"):
				s.broken = append(s.broken, pod)
			}
		}
		return s.healthy != nil && len(s.broken) == 3, nil
	})
	if err != nil {
		return s, err
	}
	s.events, err = client.List(ctx, b.Client, client.Events, query)
	return s, err
}

// seedPods adds copies numbered from first up to last, over 50 namespaces and
// 100 to an owner. With withBroken, two pods of each owner are broken.
func (b *bench) seedPods(ctx context.Context, s specimens, first, last int, withBroken bool) error {
	const perOwner, brokenPerOwner = 100, 2
	for owner := first / perOwner; owner < last/perOwner; owner++ {
		ownerUID := uuid.NewUUID()
		var pods []*corev1.Pod
		for i := range perOwner {
			specimen := s.healthy
			if withBroken && i < brokenPerOwner {
				specimen = s.broken[owner%len(s.broken)]
			}
			pod := specimen.DeepCopy()
			pod.Namespace, pod.Name = teamNamespace(owner), fmt.Sprintf("app%d-7d9c5b-%d", owner, i)
			pod.UID, pod.ResourceVersion = uuid.NewUUID(), ""
			pod.OwnerReferences[0].Name, pod.OwnerReferences[0].UID = fmt.Sprintf("app%d-7d9c5b", owner), ownerUID
			pods = append(pods, pod)
			if specimen != s.healthy {
				if err := b.copyEvents(ctx, s.events, specimen, pod); err != nil {
					return err
				}
			}
		}
		if err := b.storePods(ctx, pods); err != nil {
			return err
		}
	}
	return nil
}

const teams = 50

func teamNamespace(n int) string { return fmt.Sprintf("team-%d", n%teams) }

func (b *bench) copyEvents(ctx context.Context, events []*corev1.Event, from, to *corev1.Pod) error {
	for _, event := range events {
		if event.InvolvedObject.UID != from.UID {
			continue
		}
		event = event.DeepCopy()
		event.ObjectMeta = metav1.ObjectMeta{Namespace: to.Namespace, Name: strings.Replace(event.Name, from.Name, to.Name, 1)}
		event.InvolvedObject.Namespace, event.InvolvedObject.Name, event.InvolvedObject.UID = to.Namespace, to.Name, to.UID
		if _, err := b.Client.Kube.CoreV1().Events(to.Namespace).Create(ctx, event, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) why(ctx context.Context) error {
	stopNode, err := b.serve(ctx, "node")
	if err != nil {
		return err
	}
	s, err := b.growSpecimens(ctx)
	if err != nil {
		return err
	}
	for team := range teams {
		if _, err := b.CreateNamespace(ctx, metav1.ObjectMeta{Name: teamNamespace(team)}); err != nil {
			return err
		}
	}
	b.Freeze()
	stopNode()
	if err := b.standInForKubelet(ctx, "node"); err != nil {
		return err
	}

	const why = "kubectl vk pod why -A --timeout=10m"
	if err := b.seedPods(ctx, s, 0, 10_000, true); err != nil {
		return err
	}
	if err := b.checkBrokenAreFound(ctx, 200+len(s.broken)); err != nil {
		return err
	}
	small, err := race(ctx, 5, b.command(why, 3), b.command("kubectl get pods -A", 0))
	if err != nil {
		return err
	}
	asJSON, err := b.measure(ctx, "kubectl get pods -A -o json", 0)
	if err != nil {
		return err
	}
	b.table.addTime("`vk pod why -A`, 10,000 pods, 200 broken", small[0].elapsed, "`kubectl get pods -A`", small[1].elapsed, 0.25)
	b.table.addMemory("Its peak memory", small[0].peak, "`kubectl get pods -A -o json`", asJSON.peak, 0.1)

	if err := b.seedPods(ctx, s, 10_000, 100_000, false); err != nil {
		return err
	}
	large, err := race(ctx, 3, b.command(why, 3))
	if err != nil {
		return err
	}
	b.table.addMemory(fmt.Sprintf("The same 200 among 100,000 pods (%s)", rounded(large[0].elapsed)), large[0].peak, "itself at 10,000 pods", small[0].peak, 1.5)
	return nil
}

// checkBrokenAreFound keeps a wrong answer from passing as a fast one.
func (b *bench) checkBrokenAreFound(ctx context.Context, want int) error {
	output, _ := b.kubectl(ctx, "", "vk pod why -A -o name --timeout=10m")
	if got := len(strings.Fields(output)); got != want {
		return fmt.Errorf("why -A found %d broken pods, not %d", got, want)
	}
	return nil
}
