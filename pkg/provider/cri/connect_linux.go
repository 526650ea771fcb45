package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/utils/ptr"
)

const (
	// requestTimeout keeps a runtime that hangs from holding a pod for ever.
	requestTimeout = 2 * time.Minute
	// maxReplySize leaves room for the 16 MiB of each stream that ExecSync can return.
	maxReplySize = 40 << 20
)

// errRuntimeDown marks a request that got no answer, so that it says nothing about a pod or an image.
var errRuntimeDown = errors.New("cannot reach the container runtime")

// runtimeError is the runtime's answer in its own words, without gRPC's "rpc error: code = ...".
type runtimeError struct {
	code    codes.Code
	message string
}

func (e *runtimeError) Error() string { return e.message }

func hasCode(err error, code codes.Code) bool {
	answer, ok := errors.AsType[*runtimeError](err)
	return ok && answer.code == code
}

// answered reports whether err is the runtime's verdict on a request.
func answered(err error) bool {
	_, ok := errors.AsType[*runtimeError](err)
	return ok
}

func ignoreNotFound(err error) error {
	if hasCode(err, codes.NotFound) {
		return nil
	}
	return err
}

// connect returns a connection that dials on first use, and again whenever the runtime restarts.
func connect(socket string) (*grpc.ClientConn, error) {
	d := &dialer{socket: socket}
	return grpc.NewClient("passthrough:///localhost",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(d.dial),
		grpc.WithUnaryInterceptor(d.intercept),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplySize)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, MaxDelay: time.Second},
			MinConnectTimeout: 10 * time.Second,
		}))
}

// dialer remembers why it last failed, which gRPC passes on only as text.
type dialer struct {
	socket  string
	failure atomic.Pointer[error]
}

func (d *dialer) dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", d.socket)
	d.failure.Store(&err)
	return conn, err
}

func (d *dialer) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	switch method {
	case runtimeapi.ImageService_PullImage_FullMethodName, runtimeapi.RuntimeService_StopContainer_FullMethodName,
		runtimeapi.RuntimeService_ExecSync_FullMethodName: // These take as long as their callers allow.
	default:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	// A reply from the runtime has trailers, which tells its Unavailable from gRPC's own.
	var trailer metadata.MD
	err := invoke(ctx, method, request, reply, conn, append(options, grpc.Trailer(&trailer))...)
	if deadline, limited := ctx.Deadline(); err != nil && limited && time.Now().After(deadline) {
		<-ctx.Done() // gRPC can notice first, and callers tell a timeout by their context.
	}
	switch answer := status.Convert(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("no answer from the container runtime at %s: %w", d.socket, ctx.Err())
	case len(trailer) == 0 && (answer.Code() == codes.Unavailable || answer.Code() == codes.Canceled):
		return fmt.Errorf("%w at %s: %s", errRuntimeDown, d.socket, d.explain(answer.Message()))
	case strings.Contains(answer.Message(), "server is not initialized yet"):
		return fmt.Errorf("%w at %s: it is still starting", errRuntimeDown, d.socket)
	default:
		return &runtimeError{code: answer.Code(), message: answer.Message()}
	}
}

func (d *dialer) explain(message string) string {
	err := ptr.Deref(d.failure.Load(), nil)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "there is no such socket; start the runtime or correct the endpoint setting"
	case errors.Is(err, fs.ErrPermission):
		return "permission denied; run as root"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "nothing listens there; start the runtime or correct the endpoint setting"
	case err != nil:
		return err.Error()
	default:
		return "the connection failed (" + message + ")"
	}
}
