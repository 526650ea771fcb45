package pod

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// addLogFiles takes the values of --log or --previous-log.
func addLogFiles(selected *selection, flags []string, run evidence.Run) error {
	for _, flag := range flags {
		name, path, ok := strings.Cut(flag, "=")
		if !ok || name == "" || path == "" {
			return cli.Usagef("%q is not CONTAINER=FILE", flag)
		}
		if len(selected.pods) != 1 {
			return cli.Usagef("a log belongs to one pod, and the input has %d: name the pod", len(selected.pods))
		}
		pod := selected.pods[0]
		if !slices.ContainsFunc(evidence.ContainersOf(pod), func(c evidence.Container) bool { return c.Name == name }) {
			return fmt.Errorf("pod %q has no container %q", pod.Name, name)
		}
		content, err := readLogEnd(path)
		if err != nil {
			return err
		}
		key := evidence.LogKey{Pod: client.RefOf(pod), Container: name, Previous: run == evidence.Previous}
		selected.snapshot.AddLog(key.Log(content))
	}
	return nil
}

func readLogEnd(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	tail := text.Tail{Limit: 1 << 20}
	_, err = io.Copy(&tail, document.UTF8(file))
	return tail.String(), err
}
