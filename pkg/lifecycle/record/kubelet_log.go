package record

import (
	"context"
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

var errLogQueryOff = errors.New("the node log query is switched off; it needs the NodeLogQuery feature gate, enableSystemLogHandler and enableSystemLogQuery")

// readKubeletLog uses the node log query, which answers most failures with HTTP 200.
func readKubeletLog(ctx context.Context, c *client.Client, node string) (string, error) {
	query := func(tailLines string) (string, error) {
		request := c.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes/"+node+"/proxy/logs/").Param("query", "kubelet")
		if tailLines != "" {
			request.Param("tailLines", tailLines)
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return "", err
		}
		defer func() { _ = body.Close() }()
		tail := text.Tail{Limit: evidence.MaxLogBytes / 4}
		_, err = io.Copy(&tail, body)
		return tail.String(), err
	}
	content, err := query("20000")
	// Only journald takes options; a log in a file must be read whole.
	if err == nil && errtext.Mentions(head(content), "options present and query resolved to log files") {
		content, err = query("")
	}
	switch start := head(content); {
	case apierrors.IsMethodNotSupported(err), strings.HasPrefix(start, "<"):
		return "", errLogQueryOff
	case err != nil:
		return "", err
	case strings.HasPrefix(start, "log not found for"), strings.HasPrefix(start, "-- No entries --"):
		return "", errors.New("the node has no log named kubelet")
	}
	return content, nil
}

func head(content string) string { return strings.TrimSpace(content[:min(len(content), 200)]) }
