package worker

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const rejectedPrefix = "Pod was rejected: "

func (w *Worker) admit() {
	w.startTime = cmp.Or(w.startTime, w.now)
	if w.admitted || w.end != nil || w.refusal != "" {
		return
	}
	if w.host.Machine() == provider.MachineReclaimed {
		w.fail("NodeShutdown", rejectedPrefix+"Pod was rejected as the node is shutting down.")
		return
	}
	if err := admission.CheckFields(w.pod, w.host.Provider); err != nil {
		w.refuse(err)
		return
	}
	// The capacity of a backend that is down is not known.
	if !w.host.BackendUp() {
		return
	}
	if rejection := w.host.Ledger.Admit(w.pod, w.host.Node()); rejection != nil {
		w.warn(nil, rejection.Reason, rejection.Message)
		w.fail(rejection.Reason, rejectedPrefix+rejection.Message)
		return
	}
	w.admitted = true
	w.allocate()
	if i := slices.IndexFunc(w.pod.Spec.Volumes, provider.IsTokenVolume); i >= 0 && !w.mountsVolumes() {
		w.note(nil, contract.ReasonTokenSkipped, fmt.Sprintf(
			"Provider %s has no volumes, so the service-account token in spec.volumes[%s] is not mounted",
			w.host.ProviderName, w.pod.Spec.Volumes[i].Name))
	}
}

// refuse gives up on a pod that the provider cannot run as it is written.
func (w *Worker) refuse(err error) {
	message := w.cannotRun(err)
	w.warn(nil, contract.ReasonRefused, message)
	w.refusal = rejectedPrefix + message
	// A ReplicaSet would replace a failed pod at once, and for ever.
	replacedAtOnce := w.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && metav1.GetControllerOf(w.pod) != nil
	if !replacedAtOnce {
		w.fail(contract.ReasonRefused, w.refusal)
	}
}

func (w *Worker) cannotRun(refusal error) string {
	return w.inputs.Redact(fmt.Sprintf("provider %s cannot run %v", w.host.ProviderName, refusal))
}
