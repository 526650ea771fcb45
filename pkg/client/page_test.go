package client

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

func managed(pod corev1.Pod) corev1.Pod {
	pod.Labels, pod.Finalizers = map[string]string{"n": pod.Name}, []string{"example.com/keep"}
	for _, manager := range []string{"kubectl", "kubelet"} {
		fields := metav1.NewFieldsV1(`{"f:` + pod.Name + `":{}}`)
		pod.ManagedFields = append(pod.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: fields})
	}
	pod.Spec.Containers = []corev1.Container{{Name: "main", Args: []string{strings.Repeat(pod.Name, 40)}}}
	pod.Status.Phase = corev1.PodRunning
	return pod
}

func TestDecodedObjectsOutliveTheirPage(t *testing.T) {
	const total = 60
	for encoding, answer := range map[string]func(runtime.Object) (*http.Response, error){"json": jsonReply, "protobuf": protobufReply} {
		c := standIn(func(r *http.Request) (*http.Response, error) {
			list := pageOf(r, total)
			for i, pod := range list.Items {
				list.Items[i] = managed(pod)
			}
			return answer(list)
		}).connect(t, Options{ChunkSize: 3})

		whole, err := List(t.Context(), c, Pods, Query{})
		var lean []*corev1.Pod
		leanErr := EachItem(t.Context(), c, Pods, Query{}, func(item Item[corev1.Pod]) error {
			pod, err := item.DecodeLean()
			lean = append(lean, pod)
			return err
		})
		if err != nil || leanErr != nil || len(whole) != total || len(lean) != total {
			t.Fatalf("%s: %d whole pods (%v) and %d lean ones (%v)", encoding, len(whole), err, len(lean), leanErr)
		}
		for n := range total {
			want := managed(numberedPod(n))
			if !equality.Semantic.DeepEqual(whole[n], &want) {
				t.Errorf("%s: got %v, want %v", encoding, whole[n], &want)
			}
			if want.ManagedFields = nil; !equality.Semantic.DeepEqual(lean[n], &want) {
				t.Errorf("%s, lean: got %v, want %v", encoding, lean[n], &want)
			}
		}
	}
}

func TestACompressedPageIsReadAgainAfterAFault(t *testing.T) {
	compressed := func(body io.Reader) (*http.Response, error) {
		resp, err := reply(http.StatusOK, runtime.ContentTypeProtobuf, body)
		resp.Header.Set("Content-Encoding", "gzip")
		return resp, err
	}
	for name, fault := range map[string]func(page []byte) (*http.Response, error){
		"429": func([]byte) (*http.Response, error) {
			resp, err := refusal(429, metav1.StatusReasonTooManyRequests)
			resp.Header.Set("Retry-After", "1")
			return resp, err
		},
		"cut short":   func(page []byte) (*http.Response, error) { return compressed(bytes.NewReader(page[:len(page)/2])) },
		"no checksum": func(page []byte) (*http.Response, error) { return compressed(bytes.NewReader(page[:len(page)-8])) },
		"broken off": func(page []byte) (*http.Response, error) {
			return compressed(io.MultiReader(bytes.NewReader(page[:len(page)/2]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			c := standIn(func(r *http.Request) (*http.Response, error) {
				if got := r.Header.Get("Accept-Encoding"); got != "gzip" {
					t.Errorf("%s: asked for the encoding %q", name, got)
				}
				var page bytes.Buffer
				w := gzip.NewWriter(&page)
				_, _ = w.Write(asProtobuf(pageOf(r, 400)))
				_ = w.Close()
				if tries++; tries == 1 {
					return fault(page.Bytes())
				}
				return compressed(&page)
			}).connect(t, Options{})
			if pods, err := List(t.Context(), c, Pods, Query{}); len(pods) != 400 || err != nil || tries != 2 {
				t.Errorf("%s: %d pods (%v) in %d tries", name, len(pods), err, tries)
			}
		})
	}
}

func TestCompressionCanBeTurnedOff(t *testing.T) {
	server := standIn(func(r *http.Request) (*http.Response, error) {
		if got := r.Header.Get("Accept-Encoding"); got != "" {
			t.Errorf("asked for the encoding %q", got)
		}
		return protobufReply(pageOf(r, 1))
	})
	c, err := New(&rest.Config{Host: "http://stand-in.invalid", Transport: server, DisableCompression: true}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if pods, err := List(t.Context(), c, Pods, Query{}); len(pods) != 1 || err != nil {
		t.Errorf("%d pods (%v)", len(pods), err)
	}
}
