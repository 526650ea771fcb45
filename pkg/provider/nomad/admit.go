package nomad

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

const (
	datacentersAnnotation = "nomad.kubectl-trio.io/datacenters"
	// HashiCorp's own provider read this one.
	olderDatacentersAnnotation = "nomad.hashicorp.com/datacenters"
)

// Features depend on the driver: the exec drivers run a process on the client, not a container.
func (b *backend) Features() []provider.Feature {
	features := []provider.Feature{provider.FeatureSecretEnv, provider.FeatureHostname, provider.FeatureHostNetwork}
	if b.driver == driverDocker {
		features = append(features, provider.FeaturePullSecrets, provider.FeatureWorkingDir, provider.FeatureSecurityContext)
	}
	return features
}

// Admit refuses what no job can express.
func (b *backend) Admit(pod *corev1.Pod) error {
	if len(pod.Spec.Containers) > 1 {
		return provider.Refuse("spec.containers", "each container becomes a Nomad job of its own, "+
			"so they would not share a machine or localhost; use one container per pod")
	}
	if _, err := b.datacentersFor(pod); err != nil {
		return err
	}
	for _, c := range podspec.Containers(&pod.Spec) {
		if _, err := b.admitContainer(pod, *c); err != nil {
			return err
		}
	}
	return nil
}

// admitContainer also returns the container's security settings, which only the docker driver has.
func (s settings) admitContainer(pod *corev1.Pod, c corev1.Container) (security dockerspec.Security, err error) {
	if s.driver != driverDocker {
		if len(c.Command) == 0 {
			err = provider.Refuse(dockerspec.Field(pod, c.Name, "command"),
				"the %s driver ignores the image, so the container must name a program on the Nomad client", s.driver)
		}
		return security, err
	}
	if err := dockerspec.CheckImage(pod, c); err != nil {
		return security, err
	}
	security, err = dockerspec.SecurityOf(pod, c)
	switch {
	case err != nil:
	case security.NonRoot && (security.User == nil || *security.User == 0):
		err = provider.Refuse(dockerspec.Field(pod, c.Name, "securityContext.runAsNonRoot"),
			"Nomad does not check the image's user; set runAsUser to a user other than 0")
	case security.Group != nil && security.User == nil:
		err = provider.Refuse(dockerspec.Field(pod, c.Name, "securityContext.runAsGroup"),
			"Docker takes a group only with a user; set runAsUser too")
	}
	return security, err
}

// datacentersFor lets a pod narrow the node's datacenters, but not leave them.
func (s settings) datacentersFor(pod *corev1.Pod) ([]string, error) {
	for _, key := range []string{datacentersAnnotation, olderDatacentersAnnotation} {
		value, ok := pod.Annotations[key]
		if !ok {
			continue
		}
		names := strings.Split(value, ",")
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
			if names[i] == "" || !s.allowsDatacenter(names[i]) {
				return nil, provider.Refuse("metadata.annotations["+key+"]", "%q is not among this node's datacenters (%s)",
					names[i], strings.Join(s.datacenters, ", "))
			}
		}
		return names, nil
	}
	return s.datacenters, nil
}
