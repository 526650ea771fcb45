// Command programs prints the path of each pinned program it is given,
// installing it first if need be.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
)

var finders = map[string]func(context.Context) (string, error){
	"bash-completion": programs.BashCompletion.Path,
	"checker":         programs.Checker.Path,
	"zsh":             programs.Zsh.Path,
	"etcd":            programs.Etcd.Path,
	"golangci-lint":   programs.GolangciLint.Path,
	"goreleaser":      programs.Goreleaser.Path,
	"jobset":          programs.JobSet.Path,
	"kueue":           programs.Kueue.Path,
	"kuberhealthy":    programs.Kuberhealthy.Path,
	"nomad":           programs.Nomad.Path,
	"kubectl": func(ctx context.Context) (string, error) {
		paths, err := programs.Kubernetes().Find(ctx)
		return paths["kubectl"], err
	},
}

func main() {
	for _, name := range os.Args[1:] {
		find, known := finders[name]
		if !known {
			fmt.Fprintf(os.Stderr, "error: no pinned program is called %q\n", name)
			os.Exit(2)
		}
		path, err := find(context.Background())
		if err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}
