// Package record is the text by which a backend's job or task says which attempt it is.
package record

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const version = 1

// ErrForeign says that a text is not a record, so that what bears it is someone else's.
var ErrForeign = errors.New("not made by a virtual node")

// Record is the stored form of an attempt's ID.
type Record struct {
	Version   int       `json:"version"`
	Namespace string    `json:"namespace"`
	Pod       string    `json:"pod"`
	UID       types.UID `json:"uid"`
	Container string    `json:"container"`
	Attempt   int       `json:"attempt"`
}

// Of returns the record of an attempt, for a format of the given version.
func Of(id provider.ID, version int) Record {
	return Record{version, id.Pod.Namespace, id.Pod.Name, id.Pod.UID, id.Container, id.Attempt}
}

// ID reverses Of.
func (r Record) ID() provider.ID {
	pod := provider.PodRef{Namespace: r.Namespace, Name: r.Pod, UID: r.UID}
	return provider.ID{Pod: pod, Container: r.Container, Attempt: r.Attempt}
}

// Encode gives one line of JSON, of under 600 characters for any valid pod.
func Encode(id provider.ID) string {
	data, _ := json.Marshal(Of(id, version))
	return string(data)
}

// Decode reverses Encode.
func Decode(text string) (provider.ID, error) {
	var r Record
	// A newer record may give its other fields other types, so the version counts before the error.
	err := json.Unmarshal([]byte(text), &r)
	if r.Version > version {
		return provider.ID{}, fmt.Errorf("it has format version %d and this kubectl-vk reads up to %d; upgrade it",
			r.Version, version)
	}
	if err != nil || r.Version != version || r.UID == "" {
		return provider.ID{}, ErrForeign
	}
	return r.ID(), nil
}
