package objects

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/network"
)

var apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

type apiService struct {
	Spec struct {
		Service struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// throughAPI adds to a finding why an aggregated API does not answer.
func throughAPI(r *evidence.Reader, name string, f diagnosis.Finding) diagnosis.Finding {
	key := evidence.Key{Kind: apiServiceKind, Name: name}
	if r.Absent(key) {
		return f.Becausef(diagnosis.SourceService, "nothing serves this API: there is no APIService %s", name)
	}
	if api, ok := evidence.Decode[apiService](r.Object(key)); ok && api.Spec.Service.Name != "" {
		c := meta.FindStatusCondition(api.Status.Conditions, "Available")
		if c != nil && c.Status != metav1.ConditionTrue {
			to := api.Spec.Service
			f = f.Becausef(diagnosis.SourceService, "APIService %s is not available: %s", name,
				text.Labelled(c.Reason, c.Message))
			f = network.Through(r, to.Namespace, to.Name, to.Port, f)
		}
	}
	return f.Try(diagnosis.Kubectl("", "get", "apiservice", name))
}
