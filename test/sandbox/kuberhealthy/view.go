package kuberhealthy

import (
	"io"
	"net/http"
	"regexp"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// ownNamespace is where the controller believes that its own pod is.
const ownNamespace = "kuberhealthy-controller"

var everyNamespace = regexp.MustCompile(`^(/api/v1|/apis/[^/]+/[^/]+)/(pods|khjobs|khchecks|khstates|healthchecks)$`)

// view is the API server as a real controller sees it. Kuberhealthy cannot be confined to a
// namespace, so its requests for all namespaces are narrowed here, and each test can have its own.
type view struct {
	*proxy.Proxy
	opened    chan struct{}
	namespace string
}

func newView(config *rest.Config) (*view, error) {
	via, err := proxy.Start(config)
	if err != nil {
		return nil, err
	}
	v := &view{Proxy: via, opened: make(chan struct{})}
	via.Intercept(func(r proxy.Request) proxy.Fault {
		switch {
		case r.IsWatch() && r.Path == "/api/v1/namespaces/"+ownNamespace+"/pods":
			return announceOwnPod
		case everyNamespace.MatchString(r.Path):
			return v.narrow
		}
		return nil
	})
	return v, nil
}

// open lets through the requests for all namespaces, which are held until then.
func (v *view) open(namespace string) {
	v.namespace = namespace
	close(v.opened)
}

func (v *view) narrow(w http.ResponseWriter, r *http.Request, server http.Handler) {
	select {
	case <-v.opened:
	case <-r.Context().Done():
		return
	}
	if v.namespace != "" {
		r.URL.Path = everyNamespace.ReplaceAllString(r.URL.Path, "$1/namespaces/"+v.namespace+"/$2")
	}
	server.ServeHTTP(w, r)
}

// announceOwnPod stands in for the controller's pod: v2 takes the lead only once it has seen one.
func announceOwnPod(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"type":"ADDED","object":{"apiVersion":"v1","kind":"Pod"}}`+"\n")
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}
