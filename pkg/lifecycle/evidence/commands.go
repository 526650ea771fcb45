package evidence

import "github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"

func (p *Subject) NodeCommand() diagnosis.Command {
	if p.OnVirtualNode() {
		return diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName)
	}
	return p.DescribeNode()
}

func (p *Subject) NodeLogCommand() diagnosis.Command {
	if p.OnVirtualNode() {
		return diagnosis.Kubectl("", "vk", "logs", p.Spec.NodeName)
	}
	return p.OnPod("vk", "pod", "dump", p.Name, "--dir", "pod-dump")
}

func (p *Subject) Kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(p.Namespace, args...)
}

// OnPod is a command that needs the pod to exist.
func (p *Subject) OnPod(args ...string) diagnosis.Command {
	return p.Kubectl(args...).On("Pod", p.Name)
}

func (p *Subject) Describe() diagnosis.Command { return p.OnPod("describe", "pod", p.Name) }

func (p *Subject) DescribeNode() diagnosis.Command {
	return diagnosis.Kubectl("", "describe", "node", p.Spec.NodeName)
}

func (p *Subject) ShowField(path string) diagnosis.Command {
	return p.OnPod("get", "pod", p.Name, "-o", "jsonpath={"+path+"}")
}

func (p *Subject) LogsCommand(container string, previous bool) diagnosis.Command {
	args := []string{"logs", p.Name, "-c", container}
	if previous {
		args = append(args, "--previous")
	}
	return p.OnPod(args...)
}

func (p *Subject) WaitCommand() diagnosis.Command { return p.OnPod("vk", "pod", "wait", p.Name) }
