package batchstandin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

var signedHeaders = []string{
	"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
	"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
}

func (s *Server) authenticate(_ http.ResponseWriter, r *http.Request) *refusal {
	given := r.Header.Get("Authorization")
	if given == "Bearer "+s.Token && r.TLS != nil {
		return nil
	}
	sent, err := http.ParseTime(r.Header.Get("ocp-date"))
	if err == nil && time.Since(sent).Abs() < 15*time.Minute && given == "SharedKey "+Account+":"+s.signature(r) {
		return nil
	}
	return &refusal{http.StatusForbidden, "AuthenticationFailed", "Server failed to authenticate the request. " +
		"Make sure the value of Authorization header is formed correctly including the signature."}
}

// signature is computed from the request as it came over the wire.
func (s *Server) signature(r *http.Request) string {
	key, _ := base64.StdEncoding.DecodeString(s.Key)
	mac := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintln(mac, r.Method)
	for _, name := range signedHeaders {
		_, _ = fmt.Fprintln(mac, r.Header.Get(name))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "Ocp-") {
			_, _ = fmt.Fprintf(mac, "%s:%s\n", strings.ToLower(name), r.Header.Get(name))
		}
	}
	path, _, _ := strings.Cut(r.RequestURI, "?")
	_, _ = fmt.Fprintf(mac, "/%s%s", Account, path)
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		_, _ = fmt.Fprintf(mac, "\n%s:%s", strings.ToLower(name), query.Get(name))
	}
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
