package kuberhealthy

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"
)

const runHeader = "kh-run-uuid"

// report is the body that a checker posts.
type report struct {
	OK     bool
	Errors []string
}

// startStandIn starts the controller and its report endpoint.
func (c *cluster) startStandIn(ctx context.Context) error {
	controller := &standIn{cluster: c}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	const path = "/check"
	c.reportURL = "http://" + listener.Addr().String() + path

	mux := http.NewServeMux()
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var body report
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || !body.OK && len(body.Errors) == 0 {
			http.Error(w, "a report is JSON with OK, or with Errors", http.StatusBadRequest)
		} else if err := controller.accept(ctx, r.Header.Get(runHeader), body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { c.complain(server.Close()) })
	c.workers.Go(func() { _ = server.Serve(listener) })
	return controller.start(ctx)
}
