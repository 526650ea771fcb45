package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/internal/wire"
)

var protobufMagic = []byte("k8s\x00")

// The field numbers of runtime.Unknown, which wraps a reply, and of every list type.
const (
	envelopeType, envelopeContent protowire.Number = 1, 2
	listMetadata, listItem        protowire.Number = 1, 2
)

// readPage announces the head of a list in protobuf while its items are still coming.
// It reads into spare if that is large enough.
func readPage(body io.Reader, spare []byte, announce func(pageHead)) (page, error) {
	const headBytes, mostReserved = 4 << 10, 64 << 20
	reader := bufio.NewReaderSize(body, headBytes)
	start, err := reader.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return page{}, err
	}
	head, ok := headOf(start)
	if ok {
		announce(head)
	}
	if size := min(head.size, mostReserved) + headBytes; cap(spare) < size {
		// The pages that follow are about as large.
		spare = make([]byte, 0, size+size/8)
	}
	reply := bytes.NewBuffer(spare[:0])
	if _, err := reply.ReadFrom(reader); err != nil {
		return page{}, err
	}
	p, err := splitPage(reply.Bytes())
	p.reply = reply.Bytes()
	return p, err
}

// headOf reads the start of a reply, in which the type is followed by the list's size and metadata.
func headOf(start []byte) (head pageHead, ok bool) {
	envelope, isProtobuf := bytes.CutPrefix(start, protobufMagic)
	_, _, typeSize := protowire.ConsumeField(envelope)
	if !isProtobuf || typeSize < 0 {
		return head, false
	}
	content, isNext := bytes.CutPrefix(envelope[typeSize:], protowire.AppendTag(nil, envelopeContent, protowire.BytesType))
	size, sizeSize := protowire.ConsumeVarint(content)
	if !isNext || sizeSize < 0 || size > math.MaxInt32 {
		return head, false
	}
	head.size = int(size)
	metadata := wire.First(content[sizeSize:], listMetadata)
	return head, metadata != nil && head.Unmarshal(metadata) == nil
}

// splitPage splits a list into its items. A server may answer with JSON, or with a Status.
func splitPage(reply []byte) (page, error) {
	body, isProtobuf := bytes.CutPrefix(reply, protobufMagic)
	if !isProtobuf {
		return decodeReply(reply)
	}
	envelope, err := messageFields(body)
	if err != nil {
		return page{}, err
	}
	var contentType runtime.TypeMeta
	if err := contentType.Unmarshal(envelope.one(envelopeType)); err != nil || contentType.Kind == "Status" {
		return decodeReply(reply)
	}
	list, err := messageFields(envelope.one(envelopeContent))
	if err != nil {
		return page{}, err
	}
	p := page{pageHead: pageHead{size: len(envelope.one(envelopeContent))}, encoded: list[listItem]}
	return p, p.Unmarshal(list.one(listMetadata))
}

func decodeReply(reply []byte) (page, error) {
	list, _, err := scheme.Codecs.UniversalDeserializer().Decode(reply, nil, nil)
	if err != nil {
		return page{}, errNoList
	}
	if status, ok := list.(*metav1.Status); ok {
		return page{}, apierrors.FromObject(status)
	}
	return decodedPage(list, nil)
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

var (
	errMalformedList = errors.New("the server sent a list that is not valid protobuf")
	errNoList        = errors.New("the server's reply is no Kubernetes list; check whether a proxy or a sign-in page is in the way")
)
