package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

const mockNodes, mockPods = 10, 1000

// podStarter readies the nodes of a sandbox, and then says what is left to do for each new pod, if anything.
type podStarter func(*bench, context.Context) (follow func(context.Context, *corev1.Pod) error, err error)

// mock gives each run a sandbox of its own, so that none pays for another's leftovers.
func (b *bench) mock(ctx context.Context) error {
	b.Freeze()
	onFreshSandbox := func(prepare podStarter) contender {
		return func(ctx context.Context) (c cost, err error) {
			err = group{run: func(b *bench, ctx context.Context) error {
				follow, err := prepare(b, ctx)
				if err == nil {
					c.elapsed, err = b.startPods(ctx, follow)
				}
				return err
			}}.onFreshSandbox(ctx, nil)
			return c, err
		}
	}
	costs, err := race(ctx, 11, onFreshSandbox(served((*bench).serveMock)), onFreshSandbox(served((*bench).serveKwok)),
		onFreshSandbox((*bench).bareWrites))
	if err != nil {
		return err
	}
	// Either target will do, since no node can be faster than its writes.
	const work = "1,000 bound pods to Running on 10 mock nodes"
	b.table.addTime(work, costs[0].elapsed, "KWOK v0.8.0", costs[1].elapsed, 0.6)
	b.table.addTime(work, costs[0].elapsed, "Bare API writes", costs[2].elapsed, 1.1)
	return nil
}

func served(serve func(*bench, context.Context) (*process.Process, error)) podStarter {
	return func(b *bench, ctx context.Context) (func(context.Context, *corev1.Pod) error, error) {
		server, err := serve(b, ctx)
		for n := 0; n < mockNodes && err == nil; n++ {
			err = b.AwaitNode(ctx, server, nodeName(n))
		}
		return nil, err
	}
}

func nodeName(n int) string { return fmt.Sprintf("node-%d", n%mockNodes) }

func (b *bench) serveMock(context.Context) (*process.Process, error) {
	return b.shell.Serve("mock", "vk", "run", "node", "--provider=mock", "--no-taint",
		fmt.Sprint("--count=", mockNodes), "--max-pods=200")
}

func (b *bench) serveKwok(ctx context.Context) (*process.Process, error) {
	kwok, err := programs.Kwok.Path(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--kubeconfig=" + b.Kubeconfig, "--manage-all-nodes", "--node-ip=127.0.0.1", "--cidr=10.244.0.0/16",
		"--node-lease-duration-seconds=40",
	}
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
func (b *bench) startPods(ctx context.Context, follow func(context.Context, *corev1.Pod) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watcher := client.NewWatcher(ctx, b.Client)
	defer watcher.Stop()
	running := 0
	query := client.Query{Namespace: metav1.NamespaceDefault, FieldSelector: "status.phase=Running"}
	client.Track(watcher, client.As[metav1.PartialObjectMetadata](client.Pods), query,
		client.TrackOptions[metav1.PartialObjectMetadata]{
			OnChange: func(c client.Change[metav1.PartialObjectMetadata]) {
				if c.Old == nil {
					running++
				}
			},
		})

	var following errgroup.Group
	following.SetLimit(statusWriters)
	began := time.Now()
	err := inParallel(ctx, mockPods, func(n int) error {
		pod, err := b.Client.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", n)},
			Spec: corev1.PodSpec{
				NodeName: nodeName(n), Containers: []corev1.Container{{Name: "main", Image: "example.com/app:1"}},
			},
		}, metav1.CreateOptions{})
		if err == nil && follow != nil {
			following.Go(func() error { return follow(ctx, pod) })
		}
		return err
	})
	if err = errors.Join(err, following.Wait()); err == nil {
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
