// Command kubectl-jobset is the kubectl plugin "kubectl jobset".
package main

import (
	"os"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/jobset"
)

func main() {
	os.Exit(cli.Main("jobset", jobset.NewRoot))
}
