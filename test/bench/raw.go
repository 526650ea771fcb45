package main

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// readRawPods is the least that any client must do: it asks for the list in one piece, and decodes nothing.
func (b *bench) readRawPods(ctx context.Context) (cost, error) {
	began := time.Now()
	err := discard(ctx, rawList(b.Client.Kube, "pods"))
	return cost{elapsed: time.Since(began)}, err
}

// whyFloor is the least that a plugin must do: it starts, and reads the evidence without decoding it. It knows
// beforehand which pods crash, and so asks at once for the pods, their events and as many logs as why reads.
func (b *bench) whyFloor(p population) contender {
	const logsAtOnce, mostLogs = 24, 250
	// It unpacks lists as fast as the plugin does.
	config := b.Client.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return gzhttp.Transport(next, gzhttp.TransportEnableZstd(false))
	})
	lists := kubernetes.NewForConfigOrDie(config)
	return func(ctx context.Context) (cost, error) {
		start, err := b.measure(ctx, "kubectl vk --help", 0)
		if err != nil {
			return start, err
		}
		began := time.Now()
		var reads errgroup.Group
		reads.SetLimit(2 + logsAtOnce)
		read := func(request *rest.Request) { reads.Go(func() error { return discard(ctx, request) }) }
		read(rawList(lists, "pods"))
		read(rawList(lists, "events"))
		for n := range min(p.last/perOwner*p.brokenPerOwner, mostLogs) {
			owner := n / p.brokenPerOwner
			pods := b.Client.Kube.CoreV1().Pods(teamNamespace(owner))
			read(pods.GetLogs(podName(owner, n%p.brokenPerOwner), &corev1.PodLogOptions{}))
		}
		err = reads.Wait()
		return cost{elapsed: start.elapsed + time.Since(began)}, err
	}
}

func rawList(c kubernetes.Interface, resource string) *rest.Request {
	return c.CoreV1().RESTClient().Get().Resource(resource).SetHeader("Accept", runtime.ContentTypeProtobuf)
}

func discard(ctx context.Context, request *rest.Request) error {
	body, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	_, err = io.Copy(io.Discard, body)
	return err
}
