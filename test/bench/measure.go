package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// cost is what one run of a command took.
type cost struct {
	elapsed time.Duration
	// peak is the largest resident set, in bytes.
	peak int64
}

// measureMode has this program run one command and print its cost. A child's
// peak memory starts at its parent's, so the parent has to be a fresh process.
const measureMode = "-measure"

func measureChild(args []string) int {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Println(int64(time.Since(began)), peakMemory(cmd.ProcessState))
	return cmd.ProcessState.ExitCode()
}

// measure runs a command line, whose first word is kubectl, a plugin's file name or a path.
func (b *bench) measure(ctx context.Context, line string, wantExit int) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	args := strings.Fields(line)
	if args[0] == "kubectl" {
		args[0] = b.Kubectl
	} else if !filepath.IsAbs(args[0]) {
		args[0] = filepath.Join(b.plugins, args[0])
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, append([]string{measureMode}, args...)...)
	cmd.Env, cmd.Stderr = b.shell.Env(), &stderr
	output, err := cmd.Output()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != wantExit {
		return c, fmt.Errorf("%s: want exit %d: %w\n%s", line, wantExit, err, &stderr)
	}
	_, err = fmt.Sscan(string(output), &c.elapsed, &c.peak)
	return c, err
}

// contender is one side of a comparison.
type contender func(context.Context) (cost, error)

func (b *bench) command(line string, wantExit int) contender {
	return func(ctx context.Context) (cost, error) { return b.measure(ctx, line, wantExit) }
}

// race runs each contender once a round, so that drift affects them alike, and gives their mean costs.
// The API server collects its garbage every second or third run, which makes that run half as long
// again. A fixed order would charge that to one contender, and a median would count it always or never.
func race(ctx context.Context, rounds int, contenders ...contender) ([]cost, error) {
	order := rand.New(rand.NewPCG(1, 1))
	means := make([]cost, len(contenders))
	for range rounds {
		for _, i := range order.Perm(len(contenders)) {
			c, err := contenders[i](ctx)
			if err != nil {
				return nil, err
			}
			means[i].elapsed += c.elapsed / time.Duration(rounds)
			means[i].peak += c.peak / int64(rounds)
		}
	}
	return means, nil
}

// kubectl runs a command that sets the scene.
func (b *bench) kubectl(ctx context.Context, stdin, line string) (string, error) {
	var stderr bytes.Buffer
	cmd := b.shell.Kubectl(ctx, strings.Fields(line)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", line, err, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// serve starts a mock node that takes every pod.
func (b *bench) serve(ctx context.Context, name string) (stop func(), err error) {
	server, err := b.shell.Serve(name, "vk", "run", name, "--provider=mock", "--no-taint", "--cpu=1000", "--memory=4Ti", "--max-pods=5000")
	if err != nil {
		return nil, err
	}
	return server.Kill, b.AwaitNode(ctx, server, name)
}

func (b *bench) help(ctx context.Context) error {
	b.Freeze()
	plugins := []string{"vk", "jobset", "khjob"}
	contenders := []contender{b.command("kubectl version --client", 0)}
	for _, plugin := range plugins {
		contenders = append(contenders, b.command("kubectl-"+plugin+" --help", 0))
	}
	costs, err := race(ctx, 51, contenders...)
	if err != nil {
		return err
	}
	for i, plugin := range plugins {
		b.table.addTime("`kubectl-"+plugin+" --help`", costs[i+1].elapsed, "`kubectl version --client`", costs[0].elapsed, 1)
	}
	return nil
}
