package provider

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Feature is a part of the pod spec that not every backend can honour. The
// node refuses a pod that needs one which its provider lacks, so a provider
// never drops a field by not knowing of it.
type Feature string

// The features. Those that an optional interface implies say so there.
const (
	FeatureMultipleContainers Feature = "multipleContainers" // containers or sidecars that run side by side
	FeatureVolumes            Feature = "volumes"            // emptyDir, configMap, secret, downwardAPI, projected
	FeatureHostPath           Feature = "hostPath"           // hostPath volumes
	FeatureOtherVolumes       Feature = "otherVolumes"       // claims, CSI and every other kind of volume
	FeatureExec               Feature = "exec"               // exec probes and hooks
	FeatureNetworkProbes      Feature = "networkProbes"      // HTTP, TCP and gRPC probes and hooks
	FeatureSecretEnv          Feature = "secretEnv"          // environment from Secrets
	FeaturePodIP              Feature = "podIP"              // status.podIP in the environment
	FeaturePullSecrets        Feature = "pullSecrets"        // imagePullSecrets
	FeatureSecurityContext    Feature = "securityContext"    // a securityContext that is not empty, and hostUsers: false
	FeaturePrivileged         Feature = "privileged"         // privileged containers
	FeatureHostNetwork        Feature = "hostNetwork"        // hostNetwork
	FeatureSharedNamespaces   Feature = "sharedNamespaces"   // hostPID, hostIPC, shareProcessNamespace
	FeatureHostPort           Feature = "hostPort"           // ports with a hostPort
	FeatureHostname           Feature = "hostname"           // hostname, which indexed Jobs and JobSets set
	FeatureDNS                Feature = "dns"                // dnsConfig, hostAliases and setHostnameAsFQDN
	FeatureWorkingDir         Feature = "workingDir"         // workingDir
	FeatureTerminal           Feature = "terminal"           // stdin and tty
	FeatureRuntimeClass       Feature = "runtimeClass"       // runtimeClassName
	FeaturePodResources       Feature = "podResources"       // pod-level resources
	FeatureResourceClaims     Feature = "resourceClaims"     // dynamic resource allocation
	FeatureFileOwners         Feature = "fileOwners"         // user and defaultUser in volumes
	FeatureMountOptions       Feature = "mountOptions"       // bindMountOptions, recursiveReadOnly: Enabled
)

// AllFeatures returns every feature.
func AllFeatures() []Feature {
	return []Feature{
		FeatureMultipleContainers, FeatureVolumes, FeatureHostPath, FeatureOtherVolumes, FeatureExec,
		FeatureNetworkProbes, FeatureSecretEnv, FeaturePodIP, FeaturePullSecrets, FeatureSecurityContext,
		FeaturePrivileged, FeatureHostNetwork, FeatureSharedNamespaces, FeatureHostPort, FeatureHostname,
		FeatureDNS, FeatureWorkingDir, FeatureTerminal, FeatureRuntimeClass, FeaturePodResources,
		FeatureResourceClaims, FeatureFileOwners, FeatureMountOptions,
	}
}

// Unsupported returns the features that p neither lists nor implies.
func Unsupported(p Provider) []Feature {
	has := map[Feature]bool{
		FeaturePodIP:         is[Sandboxer](p),
		FeaturePullSecrets:   is[ImagePuller](p),
		FeatureVolumes:       is[VolumeWriter](p),
		FeatureExec:          is[Execer](p) || is[Prober](p),
		FeatureNetworkProbes: is[Dialer](p) || is[Prober](p),
	}
	if admitter, ok := p.(Admitter); ok {
		for _, feature := range admitter.Features() {
			has[feature] = true
		}
	}
	return slices.DeleteFunc(AllFeatures(), func(f Feature) bool { return has[f] })
}

func is[T any](p Provider) bool {
	_, ok := p.(T)
	return ok
}

// Need is a pod's use of a feature.
type Need struct {
	Feature Feature
	// Field is a path such as spec.volumes[data].
	Field string
}

// Needs returns the features that spec uses. The service-account token volume
// that admission adds to every pod needs none: it is skipped where volumes are
// not supported.
func Needs(spec *corev1.PodSpec) []Need {
	var n needs
	n.add(len(spec.Containers) > 1, FeatureMultipleContainers, "spec.containers")
	for _, v := range spec.Volumes {
		n.add(!IsTokenVolume(v), volumeFeature(v), "spec.volumes["+v.Name+"]")
		n.add(namesFileOwner(v), FeatureFileOwners, "spec.volumes["+v.Name+"]")
	}
	n.add(len(spec.ImagePullSecrets) > 0, FeaturePullSecrets, "spec.imagePullSecrets")
	n.add(isSet(spec.SecurityContext), FeatureSecurityContext, "spec.securityContext")
	n.add(!ptr.Deref(spec.HostUsers, true), FeatureSecurityContext, "spec.hostUsers")
	n.add(spec.HostNetwork, FeatureHostNetwork, "spec.hostNetwork")
	n.add(spec.HostPID, FeatureSharedNamespaces, "spec.hostPID")
	n.add(spec.HostIPC, FeatureSharedNamespaces, "spec.hostIPC")
	n.add(isSet(spec.ShareProcessNamespace), FeatureSharedNamespaces, "spec.shareProcessNamespace")
	n.add(spec.Hostname != "", FeatureHostname, "spec.hostname")
	n.add(isSet(spec.HostnameOverride), FeatureHostname, "spec.hostnameOverride")
	n.add(isSet(spec.DNSConfig), FeatureDNS, "spec.dnsConfig")
	n.add(spec.Subdomain != "" && isSet(spec.SetHostnameAsFQDN), FeatureDNS, "spec.setHostnameAsFQDN")
	n.add(len(spec.HostAliases) > 0, FeatureDNS, "spec.hostAliases")
	n.add(isSet(spec.RuntimeClassName), FeatureRuntimeClass, "spec.runtimeClassName")
	n.add(isSet(spec.Resources), FeaturePodResources, "spec.resources")
	n.add(len(spec.ResourceClaims) > 0, FeatureResourceClaims, "spec.resourceClaims")
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		path := "spec.initContainers[" + c.Name + "]"
		n.add(podfacts.IsSidecar(c), FeatureMultipleContainers, path+".restartPolicy")
		n.container(c, path)
	}
	for i := range spec.Containers {
		n.container(&spec.Containers[i], "spec.containers["+spec.Containers[i].Name+"]")
	}
	return n
}

// IsTokenVolume reports whether v is the service-account token volume that
// admission adds to every pod.
func IsTokenVolume(v corev1.Volume) bool {
	return strings.HasPrefix(v.Name, "kube-api-access-") && v.Projected != nil &&
		slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.ServiceAccountToken != nil })
}

type needs []Need

func (n *needs) add(used bool, feature Feature, field string) {
	if used {
		*n = append(*n, Need{Feature: feature, Field: field})
	}
}

func (n *needs) container(c *corev1.Container, path string) {
	n.add(isSet(c.SecurityContext), FeatureSecurityContext, path+".securityContext")
	n.add(c.SecurityContext != nil && isSet(c.SecurityContext.Privileged),
		FeaturePrivileged, path+".securityContext.privileged")
	n.add(c.WorkingDir != "", FeatureWorkingDir, path+".workingDir")
	n.add(c.Stdin, FeatureTerminal, path+".stdin")
	n.add(c.TTY, FeatureTerminal, path+".tty")
	for i, p := range c.Ports {
		n.add(p.HostPort != 0, FeatureHostPort, fmt.Sprintf("%s.ports[%d].hostPort", path, i))
	}
	for _, m := range c.VolumeMounts {
		recursive := ptr.Deref(m.RecursiveReadOnly, "") == corev1.RecursiveReadOnlyEnabled
		n.add(recursive, FeatureMountOptions, path+".volumeMounts["+m.MountPath+"].recursiveReadOnly")
		n.add(len(m.BindMountOptions) > 0, FeatureMountOptions, path+".volumeMounts["+m.MountPath+"].bindMountOptions")
	}
	for i, from := range c.EnvFrom {
		n.add(from.SecretRef != nil, FeatureSecretEnv, fmt.Sprintf("%s.envFrom[%d].secretRef", path, i))
	}
	for _, e := range c.Env {
		if from := e.ValueFrom; from != nil {
			field := path + ".env[" + e.Name + "].valueFrom"
			n.add(from.SecretKeyRef != nil, FeatureSecretEnv, field+".secretKeyRef")
			n.add(from.FieldRef != nil && strings.HasPrefix(from.FieldRef.FieldPath, "status.podIP"),
				FeaturePodIP, field+".fieldRef")
		}
	}
	n.probe(c.StartupProbe, path+".startupProbe")
	n.probe(c.LivenessProbe, path+".livenessProbe")
	n.probe(c.ReadinessProbe, path+".readinessProbe")
	if c.Lifecycle != nil {
		n.hook(c.Lifecycle.PostStart, path+".lifecycle.postStart")
		n.hook(c.Lifecycle.PreStop, path+".lifecycle.preStop")
	}
}

func (n *needs) probe(p *corev1.Probe, path string) {
	if p != nil {
		n.add(p.Exec != nil, FeatureExec, path)
		n.add(p.Exec == nil, FeatureNetworkProbes, path)
	}
}

func (n *needs) hook(h *corev1.LifecycleHandler, path string) {
	if h != nil {
		n.add(h.Exec != nil, FeatureExec, path)
		n.add(h.HTTPGet != nil || h.TCPSocket != nil, FeatureNetworkProbes, path)
	}
}

func volumeFeature(v corev1.Volume) Feature {
	switch {
	case v.EmptyDir != nil, v.ConfigMap != nil, v.Secret != nil, v.DownwardAPI != nil, v.Projected != nil:
		return FeatureVolumes
	case v.HostPath != nil:
		return FeatureHostPath
	default:
		return FeatureOtherVolumes
	}
}

func namesFileOwner(v corev1.Volume) bool {
	key := func(item corev1.KeyToPath) bool { return item.User != nil }
	downward := func(item corev1.DownwardAPIVolumeFile) bool { return item.User != nil }
	projection := func(s corev1.VolumeProjection) bool {
		return s.ConfigMap != nil && slices.ContainsFunc(s.ConfigMap.Items, key) ||
			s.Secret != nil && slices.ContainsFunc(s.Secret.Items, key) ||
			s.DownwardAPI != nil && slices.ContainsFunc(s.DownwardAPI.Items, downward) ||
			s.ServiceAccountToken != nil && s.ServiceAccountToken.User != nil
	}
	return v.ConfigMap != nil && (v.ConfigMap.DefaultUser != nil || slices.ContainsFunc(v.ConfigMap.Items, key)) ||
		v.Secret != nil && (v.Secret.DefaultUser != nil || slices.ContainsFunc(v.Secret.Items, key)) ||
		v.DownwardAPI != nil && (v.DownwardAPI.DefaultUser != nil || slices.ContainsFunc(v.DownwardAPI.Items, downward)) ||
		v.Projected != nil && (v.Projected.DefaultUser != nil || slices.ContainsFunc(v.Projected.Sources, projection))
}

// isSet reports whether p points to anything but the zero value.
func isSet[T any](p *T) bool {
	var zero T
	return p != nil && !equality.Semantic.DeepEqual(*p, zero)
}
