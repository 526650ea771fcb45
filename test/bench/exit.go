package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

func (b *bench) exitDelay(ctx context.Context) error {
	const rounds, allowance = 3, 200 * time.Millisecond
	if _, err := b.serve(ctx, "node"); err != nil {
		return err
	}
	checks, err := kuberhealthy.Install(ctx, b.Config, kuberhealthy.Options{Generation: kuberhealthy.V2})
	if err != nil {
		return err
	}
	defer checks.Kill()
	for _, d := range duels() {
		var bouts []bout
		for range rounds {
			result, err := b.fight(ctx, d)
			if err != nil {
				return err
			}
			bouts = append(bouts, result)
		}
		slices.SortFunc(bouts, func(a, b bout) int { return cmp.Compare(a.lag(), b.lag()) })
		middle := bouts[rounds/2]
		b.table.add("`"+d.ours+"` exits", rounded(middle.ours), "`kubectl wait`", rounded(middle.peer),
			fmt.Sprintf("%.2fx (%+d ms)", float64(middle.ours)/float64(middle.peer), middle.lag().Milliseconds()),
			"within 200 ms", middle.lag() <= allowance)
	}
	return nil
}

// bout is when each command of a duel exited, counted from the start of the peer.
type bout struct{ ours, peer time.Duration }

func (b bout) lag() time.Duration { return b.ours - b.peer }

func (b *bench) fight(ctx context.Context, d duel) (bout, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	namespace, err := b.CreateNamespace(ctx, metav1.ObjectMeta{GenerateName: "duel-"})
	if err != nil {
		return bout{}, err
	}
	own := strings.NewReplacer(ownName, namespace)
	run := func(line string) error {
		_, err := b.kubectl(ctx, own.Replace(d.manifest), own.Replace(line)+" -n "+namespace)
		return err
	}
	for _, line := range d.setUp {
		if err := run(line); err != nil {
			return bout{}, err
		}
	}
	type exit struct {
		at  time.Time
		err error
	}
	// Each gets a second in which to make its change and begin watching.
	start := func(line string) <-chan exit {
		exited := make(chan exit, 1)
		go func() {
			err := run(line)
			exited <- exit{time.Now(), err}
		}()
		time.Sleep(time.Second)
		return exited
	}
	oursExited := start(d.ours)
	began := time.Now()
	peerExited := start(d.peer)
	if d.trigger != "" {
		if err := run(d.trigger); err != nil {
			return bout{}, err
		}
	}
	if d.served {
		stop, err := b.playServingPod(ctx, namespace)
		if err != nil {
			return bout{}, err
		}
		defer stop()
	}
	ours, peer := <-oursExited, <-peerExited
	// A drain leaves the node cordoned.
	return bout{ours.at.Sub(began), peer.at.Sub(began)}, errors.Join(ours.err, peer.err, run("uncordon node"))
}

// playServingPod stands in for the kubelet that would run the pod of "vk create", whose node is named after the namespace.
func (b *bench) playServingPod(ctx context.Context, namespace string) (stop func(), err error) {
	pod, err := b.kubectl(ctx, "", "get pods -o jsonpath={.items[0].metadata.name} -n "+namespace)
	if err != nil {
		return nil, err
	}
	server, err := b.Run(namespace, b.Kubectl, append(b.shell.Env(), "POD_NAME="+pod, "POD_NAMESPACE="+namespace),
		"vk", "run", namespace, "--provider=mock", "--keep-node")
	if err != nil {
		return nil, err
	}
	return server.Kill, nil
}
