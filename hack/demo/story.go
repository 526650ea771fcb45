package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
)

const nodeName = "demo"

// step is one kubectl command and the exit code that it must give.
type step struct {
	args string
	exit int
}

var chapters = []struct {
	title string
	steps []step
}{
	{"A JobSet grows from 2 to 4 pods and completes", []step{
		{"jobset submit -f examples/jobset/training.yaml", 0},
		{"jobset wait training --for ready", 0},
		{"jobset scale training --pods 4", 0},
		{"jobset list", 0},
		{"jobset wait training", 0},
	}},
	{"One check passes and one fails", []step{
		{"khjob run -f examples/khjob/pass.yaml -f examples/khjob/fail.yaml", 3},
		{"khjob list", 0},
	}},
	{"A broken pod is explained", []step{
		{"apply -f examples/pods/crashing.yaml", 0},
		{"wait pod/checkout --for jsonpath={.status.containerStatuses[0].restartCount}=1", 0},
		{"vk pod why checkout", 3},
	}},
	{"Finished checks are reaped", []step{
		{"khjob reap --older-than 0s --yes", 0},
		{"khjob list", 0},
	}},
}

func tell(ctx context.Context, cluster *sandbox.Sandbox, shell sandbox.Shell, awaitChecks func() error) error {
	fmt.Print("\n# A node joins\n")
	if err := serveNode(ctx, cluster, shell); err != nil {
		return err
	}
	if err := (step{args: "vk list"}).run(ctx, shell); err != nil {
		return err
	}
	for _, chapter := range chapters {
		fmt.Printf("\n# %s\n", chapter.title)
		for _, step := range chapter.steps {
			if strings.HasPrefix(step.args, "khjob") {
				if err := awaitChecks(); err != nil {
					return err
				}
			}
			if err := step.run(ctx, shell); err != nil {
				return err
			}
		}
	}
	fmt.Println("\nThat was the demo. 'make sandbox' keeps such a cluster up to play in.")
	return nil
}

func serveNode(ctx context.Context, cluster *sandbox.Sandbox, shell sandbox.Shell) error {
	args := "vk run " + nodeName + " --provider mock"
	fmt.Printf("\n$ kubectl %s &\n", args)
	server, err := shell.Serve("node", strings.Fields(args)...)
	if err != nil {
		return err
	}
	return cluster.AwaitNode(ctx, server, nodeName)
}

func (s step) run(ctx context.Context, shell sandbox.Shell) error {
	fmt.Printf("\n$ kubectl %s\n", s.args)
	cmd := shell.Kubectl(ctx, strings.Fields(s.args)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return err
	}
	code := cmd.ProcessState.ExitCode()
	if code != s.exit {
		return fmt.Errorf("kubectl %s exited with %d instead of %d", s.args, code, s.exit)
	}
	if code != 0 {
		fmt.Printf("(exit code %d)\n", code)
	}
	return nil
}
