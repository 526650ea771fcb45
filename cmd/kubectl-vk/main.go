// Command kubectl-vk is the kubectl plugin "kubectl vk".
package main

import (
	"os"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk"
)

func main() {
	os.Exit(cli.Main("vk", vk.NewRoot))
}
