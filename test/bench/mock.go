package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

const mockNodes, mockPods = 10, 1000

// mock gives each run a sandbox of its own, so that none pays for another's leftovers.
func (b *bench) mock(ctx context.Context) error {
	b.Freeze()
	onFreshSandbox := func(serve func(*bench, context.Context) (*process.Process, error)) contender {
		return func(ctx context.Context) (c cost, err error) {
			err = group{run: func(b *bench, ctx context.Context) error {
				server, err := serve(b, ctx)
				if err == nil {
					c.elapsed, err = b.startPods(ctx, server)
				}
				return err
			}}.onFreshSandbox(ctx, nil)
			return c, err
		}
	}
	costs, err := race(ctx, 3, onFreshSandbox((*bench).serveMock), onFreshSandbox((*bench).serveKwok))
	if err == nil {
		b.table.addTime("1,000 bound pods to Running on 10 mock nodes", costs[0].elapsed, "KWOK v0.8.0", costs[1].elapsed, 1)
	}
	return err
}

func nodeName(n int) string { return fmt.Sprintf("node-%d", n%mockNodes) }

func (b *bench) serveMock(context.Context) (*process.Process, error) {
	return b.shell.Serve("mock", "vk", "run", "node", "--provider=mock", "--no-taint", fmt.Sprint("--count=", mockNodes), "--max-pods=200")
}

func (b *bench) serveKwok(ctx context.Context) (*process.Process, error) {
	kwok, err := programs.Kwok.Path(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{"--kubeconfig=" + b.Kubeconfig, "--manage-all-nodes", "--node-ip=127.0.0.1", "--cidr=10.244.0.0/16", "--node-lease-duration-seconds=40"}
	for _, stage := range programs.Kwok.Files {
		args = append(args, "--config="+filepath.Join(filepath.Dir(kwok), filepath.Base(stage)))
	}
	for n := range mockNodes {
		if _, err := b.Client.Kube.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(n)}}, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	return b.Run("kwok", kwok, nil, args...)
}

// startPods times from the first pod's creation until the last is Running.
func (b *bench) startPods(ctx context.Context, server *process.Process) (time.Duration, error) {
	for n := range mockNodes {
		if err := b.AwaitNode(ctx, server, nodeName(n)); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watcher := client.NewWatcher(ctx, b.Client)
	defer watcher.Stop()
	running := 0
	query := client.Query{Namespace: metav1.NamespaceDefault, FieldSelector: "status.phase=Running"}
	client.Track(watcher, client.As[metav1.PartialObjectMetadata](client.Pods), query, client.TrackOptions[metav1.PartialObjectMetadata]{
		OnChange: func(c client.Change[metav1.PartialObjectMetadata]) {
			if c.Old == nil {
				running++
			}
		},
	})

	began := time.Now()
	err := inParallel(ctx, mockPods, func(n int) error {
		_, err := b.Client.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", n)},
			Spec:       corev1.PodSpec{NodeName: nodeName(n), Containers: []corev1.Container{{Name: "main", Image: "example.com/app:1"}}},
		}, metav1.CreateOptions{})
		return err
	})
	if err == nil {
		err = watcher.Until(ctx, func() (bool, error) { return running == mockPods, nil })
	}
	return time.Since(began), err
}

func inParallel(ctx context.Context, count int, work func(n int) error) error {
	numbers := make([]int, count)
	for n := range numbers {
		numbers[n] = n
	}
	return errors.Join(client.Bulk(ctx, numbers, client.BulkOptions[int]{Workers: 8}, work)...)
}
