package containerd

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Registry is a stand-in for an image registry: it serves the pull side of the distribution API
// over plain HTTP on loopback, which containerd accepts without configuration.
type Registry struct {
	// Host is the registry's address, as it appears in image names.
	Host string

	username, password string

	mu          sync.Mutex
	images      map[string]*Image // by repository
	unavailable bool
}

// StartRegistry serves a registry until the test ends. With a username, it demands basic
// authentication.
func StartRegistry(t testing.TB, username, password string) *Registry {
	r := &Registry{username: username, password: password, images: map[string]*Image{}}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Push serves the image under every tag of the repository, and returns a name to pull it by.
func (r *Registry) Push(repository string, image *Image) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.images[repository] = image
	return r.Host + "/" + repository + ":1"
}

// SetUnavailable makes the registry answer every request with 503, or stop doing so.
func (r *Registry) SetUnavailable(unavailable bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unavailable = unavailable
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	path := strings.TrimPrefix(request.URL.Path, "/v2/")
	repository, digest, isBlob := strings.Cut(path, "/blobs/")
	if !isBlob {
		repository, _, _ = strings.Cut(path, "/manifests/")
	}
	r.mu.Lock()
	image, unavailable := r.images[repository], r.unavailable
	r.mu.Unlock()

	username, password, _ := request.BasicAuth()
	switch {
	case unavailable:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.username != "" && (username != r.username || password != r.password):
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	case image == nil, isBlob && image.blobs[digest] == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		if !isBlob {
			digest = image.manifest.Digest
			w.Header().Set("Content-Type", manifestType)
		}
		w.Header().Set("Docker-Content-Digest", digest)
		http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(image.blobs[digest]))
	}
}
