package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

type etcdPut struct {
	Put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

type object interface {
	metav1.Object
	runtime.Object
}

// store writes objects into etcd as the API server would. Through the API,
// 100,000 pods with their statuses would take a quarter of an hour.
func store[T object](ctx context.Context, b *bench, resource string, objects []T) error {
	const putsPerTransaction = 100
	etcd, err := rest.HTTPClientFor(b.Config)
	if err != nil {
		return err
	}
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	for batch := range slices.Chunk(objects, putsPerTransaction) {
		var transaction struct {
			Success []etcdPut `json:"success"`
		}
		for _, obj := range batch {
			var put etcdPut
			put.Put.Key = []byte("/registry/" + resource + "/" + obj.GetNamespace() + "/" + obj.GetName())
			if put.Put.Value, err = runtime.Encode(encoder, obj); err != nil {
				return err
			}
			transaction.Success = append(transaction.Success, put)
		}
		body, err := json.Marshal(transaction)
		if err != nil {
			return err
		}
		if err := post(ctx, etcd, b.EtcdURL()+"/v3/kv/txn", body); err != nil {
			return err
		}
	}
	return nil
}

func post(ctx context.Context, via *http.Client, url string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := via.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", url, resp.Status, reply)
	}
	return err
}
