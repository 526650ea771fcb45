package model

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Command writes the `kubectl jobset` command that applies a verb to js.
func (js *JobSet) Command(verb string, flags ...string) diagnosis.Command {
	return diagnosis.Kubectl("", append([]string{"jobset", verb, js.Name, "-n", js.Namespace}, flags...)...)
}

// Kubectl writes a command for the namespace of js.
func (js *JobSet) Kubectl(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(js.Namespace, args...)
}

// ReadyCommand waits until the pods of js are ready.
func (js *JobSet) ReadyCommand() diagnosis.Command { return js.Command("wait", "--for", "ready") }

// OnOwner writes the kubectl command that applies a verb to an owner of js.
func (js *JobSet) OnOwner(owner *metav1.OwnerReference, verb string, flags ...string) diagnosis.Command {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return js.Kubectl(append([]string{verb, strings.ToLower(kind.String()), owner.Name}, flags...)...)
}
