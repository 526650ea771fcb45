package model

import (
	"encoding/json"
	"errors"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
)

// manifestSchema is every field of a JobSet as of v0.12. It serves a check without a cluster;
// with one, the server's own schema decides, so that newer fields pass.
type manifestSchema struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Status          json.RawMessage   `json:"status"`
	Spec            struct {
		ReplicatedJobs []struct {
			Name      string                  `json:"name"`
			GroupName string                  `json:"groupName"`
			Replicas  int32                   `json:"replicas"`
			Template  batchv1.JobTemplateSpec `json:"template"`
			DependsOn []Dependency            `json:"dependsOn"`
		} `json:"replicatedJobs"`
		Network struct {
			EnableDNSHostnames       bool   `json:"enableDNSHostnames"`
			Subdomain                string `json:"subdomain"`
			PublishNotReadyAddresses bool   `json:"publishNotReadyAddresses"`
		} `json:"network"`
		FailurePolicy struct {
			MaxRestarts     int32  `json:"maxRestarts"`
			RestartStrategy string `json:"restartStrategy"`
			Rules           []struct {
				Name     string   `json:"name"`
				Action   string   `json:"action"`
				Reasons  []string `json:"onJobFailureReasons"`
				Patterns []string `json:"onJobFailureMessagePatterns"`
				Targets  []string `json:"targetReplicatedJobs"`
			} `json:"rules"`
		} `json:"failurePolicy"`
		ClaimPolicies []struct {
			Templates []corev1.PersistentVolumeClaim `json:"templates"`
			Retention ClaimRetention                 `json:"retentionPolicy"`
		} `json:"volumeClaimPolicies"`
		SuccessPolicy SuccessPolicy `json:"successPolicy"`
		StartupPolicy StartupPolicy `json:"startupPolicy"`
		Coordinator   Coordinator   `json:"coordinator"`
		Suspend       bool          `json:"suspend"`
		ManagedBy     string        `json:"managedBy"`
		TTL           int32         `json:"ttlSecondsAfterFinished"`
	} `json:"spec"`
}

// CheckFields names a field of the wrong type and, if strict, an unknown one.
func CheckFields(raw *unstructured.Unstructured, strict bool) error {
	data, err := raw.MarshalJSON()
	if err != nil {
		return err
	}
	if strict {
		return document.Decode(data, &manifestSchema{})
	}
	if err := utiljson.Unmarshal(data, &manifestSchema{}); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
