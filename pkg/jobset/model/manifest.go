package model

import (
	"encoding/json"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
)

// manifestSchema serves a check without a cluster. With one, the server's own schema decides, so
// that newer fields pass.
type manifestSchema struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
	Status          json.RawMessage   `json:"status"`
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
