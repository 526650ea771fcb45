package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
)

// files measures "why -f" on a List as kubectl prints it.
func (b *bench) files(ctx context.Context) error {
	jq, err := programs.Jq.Path(ctx)
	if err != nil {
		return err
	}
	stopNode, err := b.serve(ctx, "node")
	if err != nil {
		return err
	}
	s, err := b.growSpecimens(ctx)
	stopNode()
	if err != nil {
		return err
	}
	b.Freeze()
	dir, err := os.MkdirTemp("", "bench-files")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	asJSON, asYAML := filepath.Join(dir, "pods.json"), filepath.Join(dir, "pods.yaml")
	pods, broken, err := writeLists(s, 100_000_000, asJSON, asYAML)
	if err != nil {
		return err
	}
	for _, file := range []string{asJSON, asYAML} {
		output, _ := b.kubectl(ctx, "", "vk pod why -o name -f "+file)
		if found := len(bytes.Fields([]byte(output))); found != broken {
			return fmt.Errorf("why -f %s found %d broken pods, not %d", file, found, broken)
		}
	}
	const why = "kubectl-vk pod why -f "
	costs, err := race(ctx, 3, b.command(why+asJSON, 3), b.command(jq+" length "+asJSON, 0), b.command(why+asYAML, 3))
	if err != nil {
		return err
	}
	ofJSON, ofPeer, ofYAML := costs[0], costs[1], costs[2]
	b.table.addTime(fmt.Sprintf("`vk pod why -f`, a 100 MB JSON List of %d pods", pods), ofJSON.elapsed, "`jq length`", ofPeer.elapsed, 1)
	b.table.addMemory("Its peak memory", ofJSON.peak, "`jq length`", ofPeer.peak, 0.5)
	b.table.addTime("The same pods as YAML", ofYAML.elapsed, "itself on JSON", ofJSON.elapsed, 4)
	b.table.addMemory("Its peak memory", ofYAML.peak, "itself on JSON", ofJSON.peak, 1.1)

	atLimit, err := b.fileAtTheLimit(ctx, s, asJSON)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("A JSON List just under 1 GiB, in 4 GB of address space (%d MiB)", atLimit.peak>>20)
	b.table.addReference(work, atLimit.elapsed, "itself on 100 MB", ofJSON.elapsed)
	return nil
}

func (b *bench) fileAtTheLimit(ctx context.Context, s specimens, file string) (cost, error) {
	prlimit, err := exec.LookPath("prlimit")
	if err != nil {
		return cost{}, err
	}
	if _, _, err := writeLists(s, 1<<30-1<<20, file, ""); err != nil {
		return cost{}, err
	}
	return b.measure(ctx, prlimit+" --as=4000000000 "+filepath.Join(b.plugins, "kubectl-vk")+" pod why -f "+file, 3)
}

// writeLists saves copies of the specimens, of which one in fifty is broken, until the JSON has size bytes.
// yamlFile may be empty.
func writeLists(s specimens, size int, jsonFile, yamlFile string) (pods, broken int, err error) {
	const indent = "    "
	asJSON := bytes.NewBufferString("{\n" + indent + `"apiVersion": "v1",` + "\n" + indent + `"items": [`)
	asYAML := bytes.NewBufferString("apiVersion: v1\nitems:\n")
	for ; asJSON.Len() < size; pods++ {
		pod := s.healthy.DeepCopy()
		if pods%50 == 0 {
			pod = s.broken[broken%len(s.broken)].DeepCopy()
			broken++
		}
		pod.APIVersion, pod.Kind, pod.ManagedFields = "v1", "Pod", nil
		pod.Namespace, pod.Name, pod.UID = teamNamespace(pods/100), fmt.Sprint("app-", pods), uuid.NewUUID()
		item, err := json.MarshalIndent(pod, indent+indent, indent)
		var lines []byte
		if err == nil && yamlFile != "" {
			lines, err = yaml.Marshal([]*corev1.Pod{pod})
		}
		if err != nil {
			return 0, 0, err
		}
		if pods > 0 {
			asJSON.WriteString(",")
		}
		asJSON.WriteString("\n" + indent + indent + string(item))
		asYAML.Write(lines)
	}
	asJSON.WriteString("\n" + indent + "],\n" + indent + `"kind": "List"` + "\n}\n")
	asYAML.WriteString("kind: List\n")
	err = os.WriteFile(jsonFile, asJSON.Bytes(), 0o600)
	if err == nil && yamlFile != "" {
		err = os.WriteFile(yamlFile, asYAML.Bytes(), 0o600)
	}
	return pods, broken, err
}
