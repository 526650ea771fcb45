package describe

import (
	"net/url"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (v *values) containers(section *field) (specs []corev1.Container, statuses []corev1.ContainerStatus) {
	for _, f := range section.all() {
		specs = append(specs, corev1.Container{
			Name: f.key, Image: f.text("Image"), Command: f.list("Command"), Args: f.list("Args"),
			Ports: parsePorts(f.text("Port", "Ports"), f.text("Host Port", "Host Ports")), Resources: v.resources(f),
			LivenessProbe: parseProbe(f.text("Liveness")), ReadinessProbe: parseProbe(f.text("Readiness")),
			StartupProbe: parseProbe(f.text("Startup")), VolumeMounts: parseMounts(f.list("Mounts")),
			Env: parseEnv(f.child("Environment")), EnvFrom: parseEnvFrom(f.list("Environment Variables from")),
		})
		if f.child("State") == nil {
			continue
		}
		statuses = append(statuses, corev1.ContainerStatus{
			Name: f.key, Image: f.text("Image"), ImageID: f.text("Image ID"), ContainerID: f.text("Container ID"),
			State: v.state(f.child("State")), LastTerminationState: v.state(f.child("Last State")),
			Ready: f.text("Ready") == "True", RestartCount: v.number(f, "Restart Count"),
		})
	}
	return specs, statuses
}

func (v *values) state(f *field) (state corev1.ContainerState) {
	switch {
	case f == nil:
	case f.value == "Running":
		state.Running = &corev1.ContainerStateRunning{StartedAt: v.time(f, "Started")}
	case f.value == "Waiting":
		state.Waiting = &corev1.ContainerStateWaiting{Reason: f.text("Reason"), Message: f.text("Message")}
	case f.value == "Terminated" && f.text("Exit Code") != "":
		state.Terminated = &corev1.ContainerStateTerminated{
			Reason: f.text("Reason"), Message: f.text("Message"), ExitCode: v.number(f, "Exit Code"),
			Signal: v.number(f, "Signal"), StartedAt: v.time(f, "Started"), FinishedAt: v.time(f, "Finished"),
		}
	default:
		v.refuse(f.key, f.value, "Running, Waiting, or Terminated with an exit code")
	}
	return state
}

func (v *values) resources(f *field) corev1.ResourceRequirements {
	amounts := func(key string) corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, entry := range f.child(key).all() {
			amount, err := resource.ParseQuantity(entry.value)
			if err != nil {
				v.refuse(entry.key, entry.value, "a quantity")
			}
			list[corev1.ResourceName(entry.key)] = amount
		}
		return list
	}
	return corev1.ResourceRequirements{Limits: amounts("Limits"), Requests: amounts("Requests")}
}

var port = regexp.MustCompile(`(\d+)/(\w+)(?: \((\S+)\))?`)

func parsePorts(containerPorts, hostPorts string) (ports []corev1.ContainerPort) {
	onHost := port.FindAllStringSubmatch(hostPorts, -1)
	for i, match := range port.FindAllStringSubmatch(containerPorts, -1) {
		p := corev1.ContainerPort{ContainerPort: number(match[1]), Protocol: corev1.Protocol(match[2]), Name: match[3]}
		if i < len(onHost) {
			p.HostPort = number(onHost[i][1])
		}
		ports = append(ports, p)
	}
	return ports
}

var (
	probeTiming = regexp.MustCompile(
		` delay=(\d+)s timeout=(\d+)s period=(\d+)s (?:#success|successThreshold)=(\d+) (?:#failure|failureThreshold)=(\d+)`)
	probeAddress = regexp.MustCompile(`^(?:(https?)://)?[^/]*:([\w-]+)(/\S*)?`)
)

func parseProbe(line string) *corev1.Probe {
	if line == "" {
		return nil
	}
	var probe corev1.Probe
	if timing := probeTiming.FindStringSubmatch(line); timing != nil {
		probe.InitialDelaySeconds, probe.TimeoutSeconds = number(timing[1]), number(timing[2])
		probe.PeriodSeconds, probe.SuccessThreshold = number(timing[3]), number(timing[4])
		probe.FailureThreshold = number(timing[5])
		line, _, _ = strings.Cut(line, timing[0])
	}
	kind, action, _ := strings.Cut(line, " ")
	switch address := probeAddress.FindStringSubmatch(action); {
	case kind == "exec":
		probe.Exec = &corev1.ExecAction{Command: strings.Fields(strings.TrimSuffix(strings.TrimPrefix(action, "["), "]"))}
	case address == nil:
	case kind == "http-get":
		path, _ := url.PathUnescape(address[3])
		scheme := corev1.URIScheme(strings.ToUpper(address[1]))
		probe.HTTPGet = &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.Parse(address[2]), Path: path}
	case kind == "tcp-socket":
		probe.TCPSocket = &corev1.TCPSocketAction{Port: intstr.Parse(address[2])}
	case kind == "grpc":
		probe.GRPC = &corev1.GRPCAction{Port: number(address[2])}
	}
	return &probe
}

var keyReference = regexp.MustCompile(`^<set to the key '(.*)' (in secret|of config map) '(.*)'>\s+Optional: (\w+)`)

func parseEnv(section *field) (variables []corev1.EnvVar) {
	for _, f := range section.all() {
		variable := corev1.EnvVar{Name: f.key, ValueFrom: parseKeyReference(f.value)}
		if variable.ValueFrom == nil {
			variable.Value = strings.Join(append([]string{f.value}, f.linesBelow()...), "\n")
		}
		variables = append(variables, variable)
	}
	return variables
}

func parseKeyReference(value string) *corev1.EnvVarSource {
	match := keyReference.FindStringSubmatch(value)
	if match == nil {
		return nil
	}
	selector := corev1.SecretKeySelector{Key: match[1], Optional: new(match[4] == "true")}
	selector.Name = match[3]
	if match[2] == "in secret" {
		return &corev1.EnvVarSource{SecretKeyRef: &selector}
	}
	return &corev1.EnvVarSource{ConfigMapKeyRef: new(corev1.ConfigMapKeySelector(selector))}
}

func parseEnvFrom(lines []string) (sources []corev1.EnvFromSource) {
	for _, line := range lines {
		cells := strings.Fields(line)
		if len(cells) < 2 {
			continue
		}
		source, optional := corev1.LocalObjectReference{Name: cells[0]}, new(strings.HasSuffix(line, "true"))
		var from corev1.EnvFromSource
		if cells[1] == "Secret" {
			from.SecretRef = &corev1.SecretEnvSource{LocalObjectReference: source, Optional: optional}
		} else {
			from.ConfigMapRef = &corev1.ConfigMapEnvSource{LocalObjectReference: source, Optional: optional}
		}
		sources = append(sources, from)
	}
	return sources
}

var mountLine = regexp.MustCompile(`^(.*) from (\S+) \((ro|rw)(?:,path="(.*)")?\)$`)

func parseMounts(lines []string) (mounts []corev1.VolumeMount) {
	for _, line := range lines {
		if match := mountLine.FindStringSubmatch(line); match != nil {
			mounts = append(mounts, corev1.VolumeMount{
				MountPath: match[1], Name: match[2], ReadOnly: match[3] == "ro", SubPath: match[4],
			})
		}
	}
	return mounts
}
