package client

import (
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
)

// GenerateName appends a random suffix to prefix as the API server does,
// cutting the prefix so that the name fits in a label value.
func GenerateName(prefix string) string {
	const suffixLength = 5
	return prefix[:min(len(prefix), validation.LabelValueMaxLength-suffixLength)] + rand.String(suffixLength)
}
