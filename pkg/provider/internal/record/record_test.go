package record

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func TestVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := provider.ID{Pod: provider.PodRef{Namespace: "team", Name: "trainer", UID: "0b9c1a52-5d0e-4c57-9d5c-2f7a0c1f6e11"}, Container: "main", Attempt: 2}
	if got, err := Decode(string(stored)); got != want || err != nil {
		t.Errorf("Decode = %+v, %v", got, err)
	}
	if got := Encode(want); got != strings.TrimSpace(string(stored)) {
		t.Errorf("Encode = %s", got)
	}
	// Jobs and tasks are found by this name, so it belongs to the format.
	if got := want.Hash(); got != "8b2c35663878193e148a4fe70bccabb1" {
		t.Errorf("Hash = %s", got)
	}
}

func TestOtherText(t *testing.T) {
	for _, text := range []string{"", "nightly build", "{}", `{"version":1}`, "[1]"} {
		if _, err := Decode(text); !errors.Is(err, ErrForeign) {
			t.Errorf("Decode(%q) = %v, want ErrForeign", text, err)
		}
	}
	if _, err := Decode(`{"pod":{},"version":2}`); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer record gave %v", err)
	}
}
