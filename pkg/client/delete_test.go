package client

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestDeleteAfterALostReplyAndAConflict(t *testing.T) {
	for name, tc := range map[string]struct {
		metadata string // empty if the object is gone
		want     error
	}{
		"it is gone":       {},
		"it is going":      {metadata: `{"uid": "old", "deletionTimestamp": "2026-01-01T12:00:00Z"}`},
		"it was edited":    {metadata: `{"uid": "old"}`, want: ErrChanged},
		"it was recreated": {metadata: `{"uid": "new"}`, want: ErrChanged},
	} {
		synctest.Test(t, func(t *testing.T) {
			requests := 0
			c := standIn(func(r *http.Request) (*http.Response, error) {
				requests++
				switch {
				case requests == 1:
					return refusal(http.StatusBadGateway, metav1.StatusReasonUnknown)
				case r.Method == http.MethodDelete:
					return refusal(http.StatusConflict, metav1.StatusReasonConflict)
				case tc.metadata == "":
					return refusal(http.StatusNotFound, metav1.StatusReasonNotFound)
				}
				object := `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": ` + tc.metadata + `}`
				return reply(http.StatusOK, runtime.ContentTypeJSON, strings.NewReader(object))
			}).connect(t, Options{})
			ref := Ref{Namespace: "ns", Name: "pod", UID: "old"}
			if err := Delete(t.Context(), c, Pods, ref, DeleteOptions{ResourceVersion: "1"}); !errors.Is(err, tc.want) {
				t.Errorf("%s: got %v, want %v", name, err, tc.want)
			}
		})
	}
}
