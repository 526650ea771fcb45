package client

import (
	"bytes"
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// page is one reply to a list, whose position is known before its items are decoded.
type page struct {
	metav1.ListMeta
	decode func() (runtime.Object, error)
}

// fetch asks for a page in the background, and returns the function that awaits it.
func (c *Client) fetch(ctx context.Context, api endpoint, opts metav1.ListOptions) func() (page, error) {
	var fetched page
	outcome := make(chan error, 1)
	go func() {
		outcome <- c.Retry(ctx, func() (err error) {
			fetched, err = api.list(ctx, opts)
			return err
		})
	}()
	return func() (page, error) {
		err := <-outcome
		return fetched, err
	}
}

func decodedPage(list runtime.Object, err error) (page, error) {
	if err != nil {
		return page{}, err
	}
	position, err := meta.ListAccessor(list)
	if err != nil {
		return page{}, err
	}
	return page{
		ListMeta: metav1.ListMeta{Continue: position.GetContinue(), ResourceVersion: position.GetResourceVersion()},
		decode:   func() (runtime.Object, error) { return list, nil },
	}, nil
}

// protobufPage reads only the list's metadata, its first field. A reply in any
// other shape, such as JSON from a proxy, is decoded whole.
func protobufPage(reply rest.Result) (page, error) {
	body, err := reply.Raw()
	body, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	var envelope runtime.Unknown
	if err == nil && isProtobuf && envelope.Unmarshal(body) == nil && envelope.Kind != "Status" {
		if field, wireType, tagSize := protowire.ConsumeTag(envelope.Raw); field == 1 && wireType == protowire.BytesType {
			p := page{decode: reply.Get}
			if position, size := protowire.ConsumeBytes(envelope.Raw[tagSize:]); size >= 0 && p.Unmarshal(position) == nil {
				return p, nil
			}
		}
	}
	return decodedPage(reply.Get())
}

// visitItems copies the items out, so that keeping one does not pin its whole page.
func visitItems[T any](p page, visit func(*T) error) error {
	list, err := p.decode()
	if err != nil {
		return err
	}
	return meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		obj, err := decode[T](item)
		if err != nil {
			return err
		}
		return visit(obj)
	})
}
