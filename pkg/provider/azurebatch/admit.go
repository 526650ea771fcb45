package azurebatch

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

const secretEnvRefusal = "anyone who can read an Azure Batch task can read its environment; " +
	"to accept that, serve the node with the setting allowSecretEnv"

// Features are what a container task can be told.
func (b *backend) Features() []provider.Feature {
	features := []provider.Feature{
		provider.FeaturePullSecrets, provider.FeatureWorkingDir, provider.FeatureHostname,
		provider.FeatureSecurityContext,
	}
	if b.allowSecretEnv {
		features = append(features, provider.FeatureSecretEnv)
	}
	return features
}

// Admit refuses what no task can express.
func (b *backend) Admit(pod *corev1.Pod) error {
	for _, need := range provider.Needs(&pod.Spec) {
		switch {
		case need.Feature == provider.FeatureSecretEnv && !b.allowSecretEnv:
			return provider.Refuse(need.Field, secretEnvRefusal)
		case need.Feature == provider.FeatureMultipleContainers:
			return provider.Refuse(need.Field, "an Azure Batch task is one container; use one container per pod")
		}
	}
	for _, c := range podspec.Containers(&pod.Spec) {
		if _, err := b.admitContainer(pod, *c); err != nil {
			return err
		}
	}
	return nil
}

func (s settings) admitContainer(pod *corev1.Pod, c corev1.Container) (dockerspec.Security, error) {
	const ownUser = "Azure Batch chooses the container's user; see the setting elevation"
	security, err := dockerspec.SecurityOf(pod, c)
	switch {
	case err != nil:
	case security.User != nil:
		err = provider.Refuse(dockerspec.Field(pod, c.Name, "securityContext.runAsUser"), ownUser)
	case security.Group != nil:
		err = provider.Refuse(dockerspec.Field(pod, c.Name, "securityContext.runAsGroup"), ownUser)
	case security.NonRoot && s.elevation == elevationAdmin:
		err = provider.Refuse(dockerspec.Field(pod, c.Name, "securityContext.runAsNonRoot"),
			"this node runs tasks as root (elevation: admin)")
	default:
		err = dockerspec.CheckImage(pod, c)
	}
	return security, err
}
