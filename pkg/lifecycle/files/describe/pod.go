package describe

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func parsePod(top *field) (*described, error) {
	var v values
	pod := &described{Pod: &corev1.Pod{}}
	pod.Name, pod.Namespace = top.text("Name"), cmp.Or(top.text("Namespace"), corev1.NamespaceDefault)
	pod.Labels, pod.Annotations = top.pairs("Labels"), parseAnnotations(top.child("Annotations"))
	pod.OwnerReferences = parseController(top.text("Controlled By"), pod.Labels)

	spec, status := &pod.Spec, &pod.Status
	spec.NodeName, status.HostIP, _ = strings.Cut(top.text("Node"), "/")
	spec.ServiceAccountName, spec.PriorityClassName = top.text("Service Account"), top.text("Priority Class Name")
	spec.NodeSelector, spec.Volumes = top.pairs("Node-Selectors"), parseVolumes(top.child("Volumes"))
	if top.child("Priority") != nil {
		spec.Priority = new(v.number(top, "Priority"))
	}
	if class := top.text("Runtime Class Name"); class != "" {
		spec.RuntimeClassName = &class
	}
	if resources := top.child("Resources"); resources != nil {
		spec.Resources = new(v.resources(resources))
	}
	for _, line := range top.list("Tolerations") {
		spec.Tolerations = append(spec.Tolerations, parseToleration(line))
	}
	for _, row := range table(top.child("Readiness Gates")) {
		spec.ReadinessGates = append(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: row.Type})
	}
	spec.InitContainers, status.InitContainerStatuses = v.containers(top.child("Init Containers"))
	spec.Containers, status.ContainerStatuses = v.containers(top.child("Containers"))

	status.Reason, status.Message, status.PodIP = top.text("Reason"), top.text("Message"), top.text("IP")
	status.NominatedNodeName, status.QOSClass = top.text("NominatedNodeName"), corev1.PodQOSClass(top.text("QoS Class"))
	status.Conditions = table(top.child("Conditions"))
	if start := v.time(top, "Start Time"); !start.IsZero() {
		status.StartTime = &start
	}
	pod.parsePhase(top)
	switch {
	case v.err != nil:
		return nil, fmt.Errorf("the description of pod %q: %w", pod.Name, v.err)
	case len(spec.Containers) == 0:
		return nil, fmt.Errorf("the description of pod %q has lost its indentation, or is cut short", pod.Name)
	}
	return pod, nil
}

func (pod *described) parsePhase(top *field) {
	pod.Status.Phase = corev1.PodPhase(top.text("Status"))
	lasts, deleting := strings.CutPrefix(top.text("Status"), "Terminating")
	if !deleting {
		return
	}
	pod.deleting, pod.Status.Phase = true, corev1.PodPending
	pod.DeletionGracePeriodSeconds = new(int64(number(strings.TrimSuffix(top.text("Termination Grace Period"), "s"))))
	if overdue, ok := parseAge(strings.TrimSuffix(strings.TrimPrefix(lasts, " (lasts "), ")")); ok {
		pod.overdue = &overdue.least
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Waiting == nil || c.RestartCount > 0 {
			pod.Status.Phase = corev1.PodRunning
		}
	}
}

// parseAnnotations joins a long value, which starts on the next line and is indented further.
func parseAnnotations(f *field) map[string]string {
	annotations := map[string]string{}
	if f == nil || f.value == "<none>" {
		return annotations
	}
	column := f.indent + len(f.line) - len(f.value)
	first := newField(f.value)
	first.indent = column
	var key string
	var lines []string
	for _, entry := range append([]*field{first}, f.descendants()...) {
		if entry.indent > column {
			lines = append(lines, entry.line)
			continue
		}
		annotations[key] = strings.TrimSpace(strings.Join(lines, "\n"))
		key, lines = entry.key, []string{entry.value}
	}
	annotations[key] = strings.TrimSpace(strings.Join(lines, "\n"))
	delete(annotations, "")
	return annotations
}

func parseController(kindAndName string, labels map[string]string) []metav1.OwnerReference {
	kind, name, found := strings.Cut(kindAndName, "/")
	if !found {
		return nil
	}
	ref := metav1.OwnerReference{Kind: kind, Name: name, Controller: new(true)}
	jobUID := cmp.Or(labels["batch.kubernetes.io/controller-uid"], labels["controller-uid"])
	switch {
	case kind == "ReplicaSet", kind == "StatefulSet", kind == "DaemonSet":
		ref.APIVersion = "apps/v1"
	case kind == "Job" && labels["volcano.sh/job-name"] != "":
		ref.APIVersion = "batch.volcano.sh/v1alpha1"
	case kind == "Job":
		ref.APIVersion, ref.UID = "batch/v1", types.UID(jobUID)
	}
	return []metav1.OwnerReference{ref}
}

// table reads the rows under the heading "Type Status".
func table(f *field) (rows []corev1.PodCondition) {
	for _, line := range f.linesBelow() {
		if cells := strings.Fields(line); len(cells) == 2 && cells[0] != "Type" {
			kind, status := corev1.PodConditionType(cells[0]), corev1.ConditionStatus(cells[1])
			rows = append(rows, corev1.PodCondition{Type: kind, Status: status})
		}
	}
	return rows
}

var tolerationLine = regexp.MustCompile(`^([^=: ]*?)(?:=([^: ]*))?(?::(\w+))?( ?op=Exists)?(?: for (\d+)s)?$`)

func parseToleration(line string) corev1.Toleration {
	if strings.HasPrefix(line, "op=Exists") {
		line = " " + line
	}
	match := tolerationLine.FindStringSubmatch(line)
	if match == nil {
		return corev1.Toleration{Key: line}
	}
	t := corev1.Toleration{Key: match[1], Value: match[2], Effect: corev1.TaintEffect(match[3])}
	if match[4] != "" {
		t.Operator = corev1.TolerationOpExists
	}
	if match[5] != "" {
		t.TolerationSeconds = new(int64(number(match[5])))
	}
	return t
}

func parseVolumes(section *field) (volumes []corev1.Volume) {
	for _, f := range section.all() {
		volume := corev1.Volume{Name: f.key}
		optional := new(f.text("Optional") == "true")
		switch kind, _, _ := strings.Cut(f.text("Type"), " "); kind {
		case "Secret":
			volume.Secret = &corev1.SecretVolumeSource{SecretName: f.text("SecretName"), Optional: optional}
		case "ConfigMap":
			volume.ConfigMap = &corev1.ConfigMapVolumeSource{Optional: optional}
			volume.ConfigMap.Name = f.text("Name")
		case "PersistentVolumeClaim":
			volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: f.text("ClaimName")}
		case "EphemeralVolume":
			volume.Ephemeral = &corev1.EphemeralVolumeSource{}
		case "HostPath":
			volume.HostPath = &corev1.HostPathVolumeSource{Path: f.text("Path")}
		case "CSI":
			volume.CSI = &corev1.CSIVolumeSource{Driver: f.text("Driver")}
		case "NFS":
			volume.NFS = &corev1.NFSVolumeSource{Server: f.text("Server"), Path: f.text("Path")}
		case "EmptyDir":
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMedium(f.text("Medium"))}
			if limit, err := resource.ParseQuantity(f.text("SizeLimit")); err == nil {
				volume.EmptyDir.SizeLimit = &limit
			}
		}
		volumes = append(volumes, volume)
	}
	return volumes
}
