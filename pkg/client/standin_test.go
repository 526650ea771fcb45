package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// standIn answers in an API server's place. It uses no socket, so that synctest's clock can run.
type standIn func(*http.Request) (*http.Response, error)

func (s standIn) RoundTrip(r *http.Request) (*http.Response, error) { return s(r) }

func (s standIn) connect(t testing.TB, opts Options) *Client {
	c, err := New(&rest.Config{Host: "http://stand-in.invalid", Transport: s}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func reply(code int, contentType string, body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(body)}, nil
}

func asJSON(obj runtime.Object) []byte {
	return []byte(runtime.EncodeOrDie(scheme.Codecs.LegacyCodec(corev1.SchemeGroupVersion), obj))
}

func asProtobuf(obj runtime.Object) []byte {
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	return []byte(runtime.EncodeOrDie(encoder, obj))
}

func jsonReply(obj runtime.Object) (*http.Response, error) {
	return reply(http.StatusOK, runtime.ContentTypeJSON, bytes.NewReader(asJSON(obj)))
}

func protobufReply(obj runtime.Object) (*http.Response, error) {
	return reply(http.StatusOK, runtime.ContentTypeProtobuf, bytes.NewReader(asProtobuf(obj)))
}

func failure(code int32, reason metav1.StatusReason) *metav1.Status {
	return &metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason}
}

func refusal(code int32, reason metav1.StatusReason) (*http.Response, error) {
	return reply(int(code), runtime.ContentTypeJSON, bytes.NewReader(asJSON(failure(code, reason))))
}

func watchReply(kind string, obj runtime.Object) (*http.Response, error) {
	event, err := json.Marshal(metav1.WatchEvent{Type: kind, Object: runtime.RawExtension{Raw: asJSON(obj)}})
	if err != nil {
		return nil, err
	}
	return reply(http.StatusOK, runtime.ContentTypeJSON, bytes.NewReader(event))
}

func numberedPod(n int) corev1.Pod {
	name := fmt.Sprint("pod-", n)
	return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "ns", UID: types.UID(name), ResourceVersion: strconv.Itoa(n + 1)}}
}

// pageOf cuts the page that a request asks for out of total pods.
func pageOf(r *http.Request, total int) *corev1.PodList {
	from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "100"}}
	to := total
	if limit > 0 && from+limit < total {
		to, list.Continue = from+limit, strconv.Itoa(from+limit)
	}
	for n := from; n < to; n++ {
		list.Items = append(list.Items, numberedPod(n))
	}
	return list
}
