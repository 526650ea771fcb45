package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const manyNodes = 1000

// nodes times from nothing until every node is Ready. KWOK serves nodes that others create, so its time includes that.
func (b *bench) nodes(ctx context.Context) error {
	b.Freeze()
	onFreshSandbox := func(serve func(*bench, context.Context) error) contender {
		return func(ctx context.Context) (c cost, err error) {
			err = group{run: func(b *bench, ctx context.Context) (err error) {
				c.elapsed, err = b.timeNodes(ctx, serve)
				return err
			}}.onFreshSandbox(ctx, nil)
			return c, err
		}
	}
	costs, err := race(ctx, 3, onFreshSandbox((*bench).serveManyMocks), onFreshSandbox((*bench).serveManyKwoks))
	if err == nil {
		b.table.addTime("`vk run --count 1000` until all are Ready", costs[0].elapsed, "KWOK v0.8.0", costs[1].elapsed, 1)
	}
	return err
}

func (b *bench) serveManyMocks(context.Context) error {
	_, err := b.shell.Serve("mock", "vk", "run", "node", "--provider=mock", "--no-taint", fmt.Sprint("--count=", manyNodes))
	return err
}

func (b *bench) serveManyKwoks(ctx context.Context) error {
	if _, err := b.serveKwok(ctx); err != nil { // this makes the first mockNodes
		return err
	}
	return inParallel(ctx, manyNodes-mockNodes, func(n int) error {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", mockNodes+n)}}
		_, err := b.Client.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
		return err
	})
}

func (b *bench) timeNodes(ctx context.Context, serve func(*bench, context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	watcher := client.NewWatcher(ctx, b.Client)
	defer watcher.Stop()
	ready := map[string]bool{}
	client.Track(watcher, client.Nodes, client.Query{}, client.TrackOptions[corev1.Node]{
		OnChange: func(c client.Change[corev1.Node]) {
			if slices.ContainsFunc(c.New.Status.Conditions, saysReady) {
				ready[c.New.Name] = true
			}
		},
	})
	began := time.Now()
	if err := serve(b, ctx); err != nil {
		return 0, err
	}
	err := watcher.Until(ctx, func() (bool, error) { return len(ready) == manyNodes, nil })
	return time.Since(began), err
}

func saysReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}
