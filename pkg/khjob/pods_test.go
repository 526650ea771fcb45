package khjob

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestPodQueryIsValidForAnyName(t *testing.T) {
	for length, narrowed := range map[int]bool{63: true, 64: false} {
		name := strings.Repeat("a", length)
		selector := V2.podQuery("ns", name).LabelSelector
		if _, err := labels.Parse(selector); err != nil || strings.Contains(selector, name) != narrowed {
			t.Errorf("a name of %d characters gives %q: %v", length, selector, err)
		}
	}
}
