package cri

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// ForwardPort has the runtime connect from inside the pod, as a kubelet does.
func (b *backend) ForwardPort(ctx context.Context, pod provider.PodRef, port int, stream io.ReadWriter) error {
	sandbox, err := b.runningSandbox(ctx, pod)
	if err != nil {
		return err
	}
	reply, err := b.runtime.PortForward(ctx, &runtimeapi.PortForwardRequest{PodSandboxId: sandbox.GetId()})
	if err != nil {
		return err
	}
	address, err := streamAddress(reply.GetUrl())
	if err != nil {
		return err
	}
	transport, upgrader, err := spdy.RoundTripperFor(directConnection())
	if err != nil {
		return err
	}
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	session, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()

	failures, err := session.CreateStream(forwardHeaders(corev1.StreamTypeError, port))
	if err != nil {
		return err
	}
	_ = failures.Close() // Nothing is sent on it.
	data, err := session.CreateStream(forwardHeaders(corev1.StreamTypeData, port))
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(data, stream)
		_ = data.Close()
		// Data that nobody reads would hold up the user's other connections.
		_, _ = io.Copy(io.Discard, stream)
	}()
	failure := make(chan []byte, 1)
	go func() {
		message, _ := io.ReadAll(failures)
		failure <- message
	}()
	if received, err := io.Copy(stream, data); received > 0 || err != nil {
		// The session cannot close while what the runtime still sends lies unread.
		_ = data.Reset()
		return nil
	}
	if message := <-failure; len(message) > 0 && failedToConnect(message) {
		return errors.New(string(message))
	}
	return nil
}

// failedToConnect tells that from a connection which was made and then broke.
func failedToConnect(message []byte) bool {
	return !bytes.Contains(message, []byte("connection reset")) && !bytes.Contains(message, []byte("broken pipe"))
}

func forwardHeaders(streamType string, port int) http.Header {
	headers := http.Header{}
	headers.Set(corev1.StreamType, streamType)
	headers.Set(corev1.PortHeader, strconv.Itoa(port))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	return headers
}
