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
	p, err := parsePage(reply.Bytes())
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

// parsePage finds the list in a reply. A server may answer with JSON, or with a Status.
func parsePage(reply []byte) (page, error) {
	body, isProtobuf := bytes.CutPrefix(reply, protobufMagic)
	if !isProtobuf {
		return decodeReply(reply)
	}
	if !wire.Valid(body) {
		return page{}, errMalformedList
	}
	var contentType runtime.TypeMeta
	if err := contentType.Unmarshal(wire.First(body, envelopeType)); err != nil || contentType.Kind == "Status" {
		return decodeReply(reply)
	}
	content := wire.First(body, envelopeContent)
	if !wire.Valid(content) {
		return page{}, errMalformedList
	}
	p := page{pageHead: pageHead{size: len(content)}, encoded: content}
	return p, p.Unmarshal(wire.First(content, listMetadata))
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

var (
	errMalformedList = errors.New("the server sent a list that is not valid protobuf")
	errNoList        = errors.New("the server's reply is no Kubernetes list; check whether a proxy or a sign-in page is in the way")
)
