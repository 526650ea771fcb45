package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/sandbox/kuberhealthy"
)

// A duel has one of our commands and kubectl wait on the same write, at the same time.
type duel struct {
	// manifest is the standard input of every command.
	manifest   string
	setUp      []string
	ours, peer string
	// trigger, if set, brings the write about. Otherwise a mock annotation delays it.
	trigger string
}

// The manifests take mock annotations.
const (
	duelPod = `{apiVersion: v1, kind: Pod, metadata: {name: x, finalizers: [example.com/hold], annotations: {%s}},
		spec: {containers: [{name: main, image: example.com/app:1}]}}`
	duelJobSet = `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: x}, spec: {replicatedJobs: [{name: w,
		template: {spec: {parallelism: 1, completions: 1, template: {metadata: {annotations: {%s}},
		spec: {containers: [{name: main, image: example.com/app:1}]}}}}}]}}`
	duelCheck = `{apiVersion: comcast.github.io/v1, kind: KuberhealthyJob, metadata: {name: x}, spec: {timeout: 1m,
		extraAnnotations: {stand-in.kubectl-trio.io/report: ok, %s}, podSpec: {containers: [{name: main, image: example.com/app:1}]}}}`

	startsLate = "mock.kubectl-trio.io/start-delay: 3s"
	stopsLate  = "mock.kubectl-trio.io/stop-delay: 3s"
	endsLate   = "mock.kubectl-trio.io/run-for: 3s"
)

func duels() []duel {
	const (
		create     = "create -f -"
		release    = `patch pod x --type=merge -p {"metadata":{"finalizers":null}}`
		ready      = "jobset wait x --for=ready"
		jobIsReady = "wait job/x-w-0 --for=jsonpath={.status.ready}=1"
		completed  = "wait jobset/x --for=condition=Completed"
		checked    = "wait khjobs --all --for=jsonpath={.spec.phase}=Completed"
	)
	// kubectl takes a leading brace for JSON.
	manifest := func(format, annotations string) string {
		return "---\n" + strings.ReplaceAll(fmt.Sprintf(format, annotations), "\t", " ")
	}
	slowJobSet := manifest(duelJobSet, startsLate)
	return []duel{
		{manifest(duelPod, startsLate), []string{create}, "vk pod wait x", "wait pod/x --for=condition=Ready", ""},
		{manifest(duelPod, ""), []string{create, "delete pod x --wait=false"}, "vk pod wait x --for=deleted", "wait pod/x --for=delete", release},
		{manifest(duelJobSet, endsLate), []string{create}, "jobset wait x", completed, ""},
		{manifest(duelJobSet, endsLate), nil, "jobset submit -f - --wait", completed, ""},
		{slowJobSet, []string{create, ready}, "jobset scale x --pods=2", "wait job/x-w-0 --for=jsonpath={.status.ready}=2", ""},
		{slowJobSet, []string{create, ready}, "jobset scale x --replicas=2 --yes", "wait job/x-w-1 --for=jsonpath={.status.ready}=1", ""},
		{slowJobSet, []string{create, ready, "jobset suspend x"}, "jobset resume x", jobIsReady, ""},
		{slowJobSet, []string{create, ready}, "jobset restart x", jobIsReady, ""},
		{manifest(duelJobSet, stopsLate), []string{create, ready}, "jobset suspend x", "wait pods --all --for=delete", ""},
		{manifest(duelCheck, endsLate), []string{create}, "khjob wait x", checked, ""},
		{manifest(duelCheck, endsLate), nil, "khjob run -f -", checked, ""},
		{manifest(duelPod, ""), []string{create, "label pod x duel=", "vk pod wait x"}, "vk drain node --force --yes --pod-selector=duel", "wait pod/x --for=delete", release},
	}
}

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
		var leads []time.Duration
		for range rounds {
			lead, err := b.fight(ctx, d)
			if err != nil {
				return err
			}
			leads = append(leads, lead)
		}
		lead := median(leads)
		b.table.add("`"+d.ours+"`: exit after the deciding write", "", "`kubectl wait`", "",
			fmt.Sprintf("%+d ms", lead.Milliseconds()), "within 200 ms", lead <= allowance)
	}
	return nil
}

// fight returns how much later than the peer our command exits.
func (b *bench) fight(ctx context.Context, d duel) (time.Duration, error) {
	namespace, err := b.CreateNamespace(ctx, metav1.ObjectMeta{GenerateName: "duel-"})
	if err != nil {
		return 0, err
	}
	run := func(line string) error {
		_, err := b.kubectl(ctx, d.manifest, line+" -n "+namespace)
		return err
	}
	for _, line := range d.setUp {
		if err := run(line); err != nil {
			return 0, err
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
	oursExited, peerExited := start(d.ours), start(d.peer)
	if d.trigger != "" {
		if err := run(d.trigger); err != nil {
			return 0, err
		}
	}
	ours, peer := <-oursExited, <-peerExited
	// A drain leaves the node cordoned.
	return ours.at.Sub(peer.at), errors.Join(ours.err, peer.err, run("uncordon node"))
}
