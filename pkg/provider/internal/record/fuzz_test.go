package record

import (
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func FuzzDecode(f *testing.F) {
	f.Add(Encode(provider.ID{Pod: provider.PodRef{Namespace: "shop", Name: "web", UID: "u"}, Container: "main", Attempt: 2}))
	f.Fuzz(func(t *testing.T, text string) {
		id, err := Decode(text)
		if err != nil {
			return
		}
		if again, err := Decode(Encode(id)); err != nil || again != id || id.Pod.UID == "" {
			t.Errorf("%+v comes back as %+v, %v", id, again, err)
		}
	})
}
