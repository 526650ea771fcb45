package main

import (
	"context"
	"encoding/json"
	"errors"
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

const specimenJob = `---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    metadata:
      annotations: {mock.kubectl-trio.io/run-for: 100ms}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/shop/report:1.4.2}]
`

// specimens are real pods, of which the seeded ones are copies.
type specimens struct {
	healthy *corev1.Pod
	// succeeded makes why look for evictions, as nearly any cluster does.
	succeeded *corev1.Pod
	broken    []*corev1.Pod
	events    []*corev1.Event
}

func (b *bench) growSpecimens(ctx context.Context) (s specimens, err error) {
	manifest := fmt.Sprintf(specimenDeployment, "web", "", "10m") +
		fmt.Sprintf(specimenDeployment, "crashing", "mock.kubectl-trio.io/run-for: 100ms, mock.kubectl-trio.io/exit-code: '1'", "10m") +
		fmt.Sprintf(specimenDeployment, "no-image", "mock.kubectl-trio.io/fail: image-not-found", "10m") +
		fmt.Sprintf(specimenDeployment, "too-big", "", "9000") + specimenJob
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
			case pod.Status.Phase == corev1.PodSucceeded:
				s.succeeded = pod
			case strings.Contains(string(status), "BackOff") || strings.Contains(string(status), "Insufficient cpu"):
				s.broken = append(s.broken, pod)
			}
		}
		return s.healthy != nil && s.succeeded != nil && len(s.broken) == 3, nil
	})
	if err != nil {
		return s, err
	}
	s.events, err = client.List(ctx, b.Client, client.Events, query)
	return s, err
}

// population is a range of seeded pods, over 50 namespaces and 100 to an owner. The last of each hundred has succeeded.
type population struct {
	first, last int
	// brokenPerOwner of each hundred are broken, in turn in each way and with their events.
	brokenPerOwner int
	// ownerless makes each broken one a crashing pod of its own, whose logs no other can stand for.
	ownerless bool
}

// seedPods writes copies of the specimens, replacing pods of the same number.
func (b *bench) seedPods(ctx context.Context, s specimens, p population) error {
	for owner := p.first / perOwner; owner < p.last/perOwner; owner++ {
		ownerUID := uuid.NewUUID()
		var pods []*corev1.Pod
		var events []*corev1.Event
		for i := range perOwner {
			specimen, broken := s.healthy, i < p.brokenPerOwner
			switch {
			case broken && p.ownerless:
				specimen = s.broken[0] // "crashing" sorts first
			case broken:
				specimen = s.broken[owner%len(s.broken)]
			case i == perOwner-1:
				specimen = s.succeeded
			}
			pod := specimen.DeepCopy()
			pod.Namespace, pod.Name = teamNamespace(owner), podName(owner, i)
			pod.UID, pod.ResourceVersion = uuid.NewUUID(), ""
			pod.OwnerReferences[0].Name, pod.OwnerReferences[0].UID = fmt.Sprintf("app%d-7d9c5b", owner), ownerUID
			if broken && p.ownerless {
				pod.OwnerReferences = nil
			}
			pods = append(pods, pod)
			if broken {
				events = append(events, copyEvents(s.events, specimen, pod)...)
			}
		}
		if err := errors.Join(store(ctx, b, "pods", pods), store(ctx, b, "events", events)); err != nil {
			return err
		}
	}
	return nil
}

const teams, perOwner = 50, 100

func podName(owner, n int) string { return fmt.Sprintf("app%d-7d9c5b-%d", owner, n) }

func teamNamespace(n int) string { return fmt.Sprintf("team-%d", n%teams) }

func copyEvents(events []*corev1.Event, from, to *corev1.Pod) (copies []*corev1.Event) {
	for _, event := range events {
		if event.InvolvedObject.UID != from.UID {
			continue
		}
		event = event.DeepCopy()
		event.ObjectMeta = metav1.ObjectMeta{Namespace: to.Namespace, Name: strings.Replace(event.Name, from.Name, to.Name, 1)}
		event.InvolvedObject.Namespace, event.InvolvedObject.Name, event.InvolvedObject.UID = to.Namespace, to.Name, to.UID
		event.UID = uuid.NewUUID()
		copies = append(copies, event)
	}
	return copies
}
