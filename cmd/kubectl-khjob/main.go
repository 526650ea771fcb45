// Command kubectl-khjob is the kubectl plugin "kubectl khjob".
package main

import (
	"os"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/khjob"
)

func main() {
	os.Exit(cli.Main("khjob", khjob.NewRoot))
}
