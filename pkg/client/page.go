package client

import (
	"bytes"
	"context"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// Item is one object of a list, which may not have been decoded yet.
type Item[T any] struct {
	// Protobuf is the object as the server sent it, and nil if the server sent JSON. It is part of
	// a whole page: do not keep it.
	Protobuf []byte

	object runtime.Object
}

// Decode returns the object.
func (i Item[T]) Decode() (*T, error) {
	if i.object != nil {
		return decode[T](i.object)
	}
	obj := new(T)
	// Only the types of k8s.io/api are asked for as protobuf, and each has this method.
	return obj, any(obj).(interface{ Unmarshal([]byte) error }).Unmarshal(i.Protobuf)
}

// page is one reply to a list. client-go's pager decodes a whole page before it asks for the next,
// and decodes every item; BenchmarkList compares the two.
type page struct {
	metav1.ListMeta
	encoded [][]byte
	decoded []runtime.Object
}

// nextLimit is how many objects like these make a page that is worth a round trip. Decoded objects
// take far more memory, so their pages do not grow.
func (p page) nextLimit() int64 {
	const pageBytes, mostItems = 6 << 20, 5000
	size := 0
	for _, item := range p.encoded {
		size += len(item)
	}
	return int64(min(max(pageBytes*len(p.encoded)/max(size, 1), DefaultChunkSize), mostItems))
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

// decodedPage copies the items out, so that keeping one does not pin its whole page.
func decodedPage(list runtime.Object, err error) (page, error) {
	if err != nil {
		return page{}, err
	}
	position, err := meta.ListAccessor(list)
	if err != nil {
		return page{}, err
	}
	p := page{ListMeta: metav1.ListMeta{Continue: position.GetContinue(), ResourceVersion: position.GetResourceVersion()}}
	p.decoded, err = meta.ExtractListWithAlloc(list)
	return p, err
}

// The field numbers of runtime.Unknown, which wraps a reply, and of every list type.
const (
	envelopeType, envelopeContent protowire.Number = 1, 2
	listMetadata, listItem        protowire.Number = 1, 2
)

// protobufPage splits a list into its items. A server may answer with JSON, or with a Status.
func protobufPage(reply rest.Result) (page, error) {
	body, err := reply.Raw()
	body, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	if err != nil || !isProtobuf {
		return decodedPage(reply.Get())
	}
	envelope, err := messageFields(body)
	if err != nil {
		return page{}, err
	}
	var contentType runtime.TypeMeta
	if err := contentType.Unmarshal(envelope.one(envelopeType)); err != nil || contentType.Kind == "Status" {
		return decodedPage(reply.Get())
	}
	list, err := messageFields(envelope.one(envelopeContent))
	if err != nil {
		return page{}, err
	}
	p := page{encoded: list[listItem]}
	return p, p.Unmarshal(list.one(listMetadata))
}

type fieldValues map[protowire.Number][][]byte

func (f fieldValues) one(field protowire.Number) []byte {
	if len(f[field]) == 0 {
		return nil
	}
	return f[field][0]
}

// messageFields splits a message whose fields are all messages or strings, without copying them.
func messageFields(message []byte) (fieldValues, error) {
	found := fieldValues{}
	for len(message) > 0 {
		field, wireType, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 || wireType != protowire.BytesType {
			return nil, errMalformedList
		}
		value, size := protowire.ConsumeBytes(message[tagSize:])
		if size < 0 {
			return nil, errMalformedList
		}
		found[field] = append(found[field], value)
		message = message[tagSize+size:]
	}
	return found, nil
}

var errMalformedList = errors.New("the server sent a list that is not valid protobuf")

// The field numbers that lead to an object's UID.
const objectMetadata, metadataUID protowire.Number = 1, 5

// uid is empty if the item has none, or is malformed.
func (i Item[T]) uid() []byte {
	if i.object == nil {
		return firstField(firstField(i.Protobuf, objectMetadata), metadataUID)
	}
	if obj, err := meta.Accessor(i.object); err == nil {
		return []byte(obj.GetUID())
	}
	return nil
}

func firstField(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if field == wanted && wireType == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(field):])
			return value
		}
		message = message[size:]
	}
	return nil
}

func visitItems[T any](p page, visit func(Item[T]) error) error {
	for _, encoded := range p.encoded {
		if err := visit(Item[T]{Protobuf: encoded}); err != nil {
			return err
		}
	}
	for _, obj := range p.decoded {
		if err := visit(Item[T]{object: obj}); err != nil {
			return err
		}
	}
	return nil
}
