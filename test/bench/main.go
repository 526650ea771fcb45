// Command bench measures each speed target beside its peer, on sandboxes that
// it seeds. It expects the plugins beside itself. Arguments choose groups of rows.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
)

// bench is a fresh sandbox, and the table that a group of rows adds to.
type bench struct {
	*sandbox.Sandbox
	shell   sandbox.Shell
	plugins string
	table   *table
}

type group struct {
	name string
	run  func(*bench, context.Context) error
}

var groups = []group{
	{"help", (*bench).help},
	{"why", (*bench).why},
	{"files", (*bench).files},
	{"reap", (*bench).reap},
	{"mock", (*bench).mock},
	{"nodes", (*bench).nodes},
	{"exit", (*bench).exitDelay},
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == measureMode {
		os.Exit(measureChild(os.Args[2:]))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, chosen []string) error {
	for _, name := range chosen {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			return fmt.Errorf("no group of rows is called %q", name)
		}
	}
	var results table
	defer func() {
		fmt.Printf("\n%s/%s, %d cores, means\n\n%s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), results.String())
	}()
	for _, g := range groups {
		if len(chosen) == 0 || slices.Contains(chosen, g.name) {
			fmt.Fprintln(os.Stderr, "measuring:", g.name)
			if err := g.onFreshSandbox(ctx, &results); err != nil {
				return fmt.Errorf("%s: %w", g.name, err)
			}
		}
	}
	return nil
}

func (g group) onFreshSandbox(ctx context.Context, results *table) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	b := &bench{plugins: filepath.Dir(self), table: results}
	if b.Sandbox, err = sandbox.Start(ctx, sandbox.Options{ElasticJobSet: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	if b.shell, err = b.Shell(b.plugins); err != nil {
		return err
	}
	return g.run(b, ctx)
}
