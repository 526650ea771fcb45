package evidence

import (
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Describe is the command that describes the object.
func (k Key) Describe() diagnosis.Command {
	return diagnosis.Kubectl(k.Namespace, "describe", k.String())
}

// Why is the command that diagnoses the object.
func (k Key) Why() diagnosis.Command {
	return diagnosis.Kubectl(k.Namespace, "vk", "pod", "why", k.String())
}

// Kubectl starts a command in the pod's namespace.
func (p *Subject) Kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(p.Namespace, args...)
}

// OnPod is a command that needs the pod to exist.
func (p *Subject) OnPod(args ...string) diagnosis.Command {
	return p.Kubectl(args...).On("Pod", p.Name)
}

// Describe is the command that describes the pod.
func (p *Subject) Describe() diagnosis.Command { return p.OnPod("describe", "pod", p.Name) }

// ShowField is the command that prints what a JSONPath selects of the pod.
func (p *Subject) ShowField(path string) diagnosis.Command {
	return p.OnPod("get", "pod", p.Name, "-o", "jsonpath={"+path+"}")
}

// ShowYAML is the command that prints the whole pod.
func (p *Subject) ShowYAML() diagnosis.Command { return p.Kubectl("get", "pod", p.Name, "-o", "yaml") }

// LogsCommand prints the log of one run of a container.
func (p *Subject) LogsCommand(container string, run Run) diagnosis.Command {
	args := []string{"logs", p.Name, "-c", container}
	if run == Previous {
		args = append(args, "--previous")
	}
	return p.OnPod(args...)
}

// WaitCommand waits for the pod to be ready.
func (p *Subject) WaitCommand() diagnosis.Command { return p.OnPod("vk", "pod", "wait", p.Name) }

// DescribeNode is the command that describes the pod's node.
func (p *Subject) DescribeNode() diagnosis.Command {
	return diagnosis.Kubectl("", "describe", "node", p.Spec.NodeName)
}

// VKCommand is "kubectl vk VERB" for the pod's node.
func (p *Subject) VKCommand(verb string) diagnosis.Command {
	return diagnosis.Kubectl("", "vk", verb, p.Spec.NodeName)
}

// NodeCommand says most about the state of the pod's node.
func (p *Subject) NodeCommand() diagnosis.Command {
	if p.OnVirtualNode() {
		return p.VKCommand("doctor")
	}
	return p.DescribeNode()
}

// NodeLogCommand gets the log of the pod's node.
func (p *Subject) NodeLogCommand() diagnosis.Command {
	if p.OnVirtualNode() {
		return p.VKCommand("logs")
	}
	return p.OnPod("vk", "pod", "dump", p.Name, "--dir", "pod-dump")
}

// PodsOnNode is the command that lists a node's pods in all namespaces.
func PodsOnNode(node string, flags ...string) diagnosis.Command {
	return diagnosis.Kubectl("", append([]string{"get", "pods", "-A", "--field-selector", "spec.nodeName=" + node}, flags...)...)
}
