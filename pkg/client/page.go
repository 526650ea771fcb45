package client

import (
	"context"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/internal/wire"
)

// Item is one object of a list, which may not have been decoded yet.
type Item[T any] struct {
	// Protobuf is the object as the server sent it, and nil if the server sent JSON. A later page
	// overwrites it: keep neither it nor the Item.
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
	return obj, any(obj).(wire.Unmarshaler).Unmarshal(i.Protobuf)
}

// DecodeLean returns the object without its managed fields, which can be half of it.
func (i Item[T]) DecodeLean() (*T, error) {
	if i.object != nil {
		if obj, err := meta.Accessor(i.object); err == nil {
			obj.SetManagedFields(nil)
		}
		return i.Decode()
	}
	obj := new(T)
	if pod, ok := any(obj).(*corev1.Pod); ok {
		// Growing to the five that a kubelet sets would take three times their size.
		pod.Status.Conditions = make([]corev1.PodCondition, 0, 5)
	}
	if err := wire.UnmarshalExcept(i.Protobuf, objectMetadata, any(obj).(wire.Unmarshaler)); err != nil {
		return nil, err
	}
	metadata := any(obj).(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
	return obj, wire.UnmarshalExcept(wire.First(i.Protobuf, objectMetadata), metadataManagedFields, metadata)
}

// page is one reply to a list. client-go's pager decodes a whole page before it asks for the next,
// and decodes every item; BenchmarkList compares the two.
type page struct {
	pageHead
	// encoded is a well-formed list.
	encoded []byte
	decoded []runtime.Object
	// reply is what encoded points into.
	reply []byte
}

// pageHead is what the first bytes of a page tell.
type pageHead struct {
	metav1.ListMeta
	// size is in bytes, and 0 unless the page is in protobuf.
	size int
}

// nextLimit is how many objects like those of this full page are worth a round trip. Decoded objects
// take far more memory, so their pages do not grow.
func (h pageHead) nextLimit(items int64) int64 {
	const pageBytes, mostItems = 6 << 20, 5000
	if h.size == 0 {
		return DefaultChunkSize
	}
	return min(max(pageBytes*items/int64(h.size), DefaultChunkSize), mostItems)
}

// pendingPage is a page on its way. Read page and err only once done is closed.
type pendingPage struct {
	opts metav1.ListOptions
	// head delivers once, as soon as it can. It is empty if the request fails before that.
	head chan pageHead
	done chan struct{}
	page page
	err  error
}

// fetch asks for a page in the background. It may overwrite spare.
func (c *Client) fetch(ctx context.Context, api endpoint, opts metav1.ListOptions, spare []byte) *pendingPage {
	p := &pendingPage{opts: opts, head: make(chan pageHead, 1), done: make(chan struct{})}
	var once sync.Once
	announce := func(head pageHead) { once.Do(func() { p.head <- head }) }
	go func() {
		defer close(p.done)
		p.err = c.Retry(ctx, func() (err error) {
			p.page, err = api.list(ctx, opts, spare, announce)
			return err
		})
		announce(p.page.pageHead)
	}()
	return p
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
	var p page
	p.Continue, p.ResourceVersion = position.GetContinue(), position.GetResourceVersion()
	p.decoded, err = meta.ExtractListWithAlloc(list)
	return p, err
}

// Field numbers that all objects share.
const objectMetadata, metadataUID, metadataManagedFields protowire.Number = 1, 5, 17

// uid is empty if the item has none, or is malformed.
func (i Item[T]) uid() []byte {
	if i.object == nil {
		return wire.First(wire.First(i.Protobuf, objectMetadata), metadataUID)
	}
	if obj, err := meta.Accessor(i.object); err == nil {
		return []byte(obj.GetUID())
	}
	return nil
}

func visitItems[T any](p page, visit func(Item[T]) error) error {
	var err error
	wire.All(p.encoded, func(number protowire.Number, value []byte) bool {
		if number == listItem {
			err = visit(Item[T]{Protobuf: value})
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	for _, obj := range p.decoded {
		if err := visit(Item[T]{object: obj}); err != nil {
			return err
		}
	}
	return nil
}
