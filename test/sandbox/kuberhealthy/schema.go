package kuberhealthy

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// node is a piece of a CRD in the form that the dynamic client sends.
type node = map[string]any

// Kuberhealthy's schemas are frozen at an old Kubernetes, so the API server drops newer pod
// fields. These lists reproduce that for the pod and its containers; deeper fields are kept.
const (
	v2PodFields = `activeDeadlineSeconds affinity automountServiceAccountToken dnsConfig dnsPolicy
		enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostname
		imagePullSecrets nodeName nodeSelector overhead preemptionPolicy priority priorityClassName
		readinessGates restartPolicy runtimeClassName schedulerName securityContext serviceAccount
		serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain
		terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes`
	v2ContainerFields = `args command env envFrom image imagePullPolicy lifecycle livenessProbe name
		ports readinessProbe resources securityContext startupProbe stdin stdinOnce
		terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir`
	v3PodFields       = v2PodFields + " hostUsers os resourceClaims schedulingGates"
	v3ContainerFields = v2ContainerFields + " resizePolicy restartPolicy"
)

func ownCRDs(generation Generation) []*unstructured.Unstructured {
	text, flag, number := node{"type": "string"}, node{"type": "boolean"}, node{"type": "integer"}
	texts := node{"type": "array", "items": text}
	textMap := node{"type": "object", "additionalProperties": text}

	if generation == V3 {
		return []*unstructured.Unstructured{crd(HealthChecks, "HealthCheck", "hc", node{
			"spec": object(node{
				"podSpec": object(node{
					"metadata": object(node{"labels": textMap, "annotations": textMap}),
					"spec":     podSchema(v3PodFields, v3ContainerFields),
				}),
				"timeout": text, "runInterval": text, "singleRunOnly": flag,
				"extraLabels": textMap, "extraAnnotations": textMap,
			}),
			"status": object(node{
				"currentUUID": text, "ok": flag, "errors": texts, "namespace": text,
				"successCount": number, "failureCount": number, "runDuration": number,
				"lastRunUnix": number, "lastOKUnix": number, "lastFailureUnix": number,
			}),
		})}
	}
	pod := podSchema(v2PodFields, v2ContainerFields)
	return []*unstructured.Unstructured{
		crd(Jobs, "KuberhealthyJob", "khj", node{"spec": object(node{
			"podSpec": pod, "timeout": text, "phase": text, "extraLabels": textMap, "extraAnnotations": textMap,
		}, "podSpec", "timeout")}),
		crd(Checks, "KuberhealthyCheck", "khc", node{"spec": object(node{
			"podSpec": pod, "timeout": text, "runInterval": text, "extraLabels": textMap, "extraAnnotations": textMap,
		}, "podSpec", "timeout", "runInterval")}),
		crd(States, "KuberhealthyState", "khs", node{"spec": object(node{
			"OK": flag, "Errors": texts, "RunDuration": text, "Namespace": text, "Node": text,
			"AuthoritativePod": text, "uuid": text, "khWorkload": node{"type": "string", "nullable": true},
			"LastRun": node{"type": "string", "format": "date-time", "nullable": true},
		}, "OK", "Errors", "RunDuration", "Namespace", "Node", "AuthoritativePod", "uuid")}),
	}
}

func podSchema(podFields, containerFields string) node {
	containers := node{"type": "array", "items": object(freeForm(containerFields), "name")}
	properties := freeForm(podFields)
	properties["containers"], properties["initContainers"] = containers, containers
	return object(properties, "containers")
}

func freeForm(names string) node {
	properties := node{}
	for name := range strings.FieldsSeq(names) {
		properties[name] = node{"x-kubernetes-preserve-unknown-fields": true}
	}
	return properties
}

func object(properties node, required ...string) node {
	schema := node{"type": "object", "properties": properties}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func crd(resource schema.GroupVersionResource, kind, shortName string, properties node) *unstructured.Unstructured {
	root := object(properties)
	root["description"] = "The sandbox's stand-in for Kuberhealthy's " + kind + "."
	version := node{"name": resource.Version, "served": true, "storage": true, "schema": node{"openAPIV3Schema": root}}
	if properties["status"] != nil {
		version["subresources"] = node{"status": node{}}
	}
	return &unstructured.Unstructured{Object: node{
		"apiVersion": definitions.GroupVersion().String(),
		"kind":       "CustomResourceDefinition",
		"metadata":   node{"name": resource.GroupResource().String()},
		"spec": node{
			"group": resource.Group, "scope": "Namespaced", "versions": []any{version},
			"names": node{
				"kind": kind, "plural": resource.Resource,
				"singular": strings.TrimSuffix(resource.Resource, "s"), "shortNames": []any{shortName},
			},
		},
	}}
}
