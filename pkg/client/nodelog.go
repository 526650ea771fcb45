package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// The ways in which a node has no log to give.
var (
	ErrNoLogQuery = errors.New("the node does not serve the log query; a kubelet needs the NodeLogQuery feature gate, " +
		"enableSystemLogHandler and enableSystemLogQuery")
	ErrNoKubeletLog = errors.New("the node has no log named kubelet")

	errLogIsFile = errors.New("the node takes no options for a log that is a file")
)

// NodeLog returns the last lines of a node's own log, through the node log query. A negative tail is
// all of them.
func (c *Client) NodeLog(ctx context.Context, node string, tail int64) ([]string, error) {
	// A kubelet refuses to count further.
	const longestTail = 100_000
	query := func() *rest.Request {
		return c.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/"+node+"/proxy/logs/").Param("query", "kubelet")
	}
	if tail > 0 && tail <= longestTail {
		lines, err := readNodeLog(ctx, query().Param("tailLines", strconv.FormatInt(tail, 10)), tail)
		if !errors.Is(err, errLogIsFile) {
			return lines, err
		}
	}
	return readNodeLog(ctx, query(), tail)
}

func readNodeLog(ctx context.Context, request *rest.Request, tail int64) ([]string, error) {
	body, err := request.Stream(ctx)
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return nil, ErrNoLogQuery
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()

	reply := bufio.NewReaderSize(body, MaxLogLine)
	start, _ := reply.Peek(200)
	if err := nodeLogRefusal(string(start)); err != nil {
		return nil, err
	}
	var lines []string
	for {
		line, err := readLine(reply)
		if err == nil || line != "" {
			lines = append(lines, line)
		}
		if tail >= 0 && int64(len(lines)) > tail {
			lines = lines[1:]
		}
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// nodeLogRefusal knows the failures that a kubelet answers with HTTP 200.
func nodeLogRefusal(start string) error {
	start = strings.ToLower(strings.TrimSpace(start))
	switch {
	case strings.HasPrefix(start, "<"): // a directory listing
		return ErrNoLogQuery
	case strings.HasPrefix(start, "log not found for "), strings.HasPrefix(start, "-- no entries --"):
		return ErrNoKubeletLog
	case strings.Contains(start, "options present and query resolved to log files"):
		return errLogIsFile
	}
	return nil
}
