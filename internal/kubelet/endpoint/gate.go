package endpoint

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	reviewTimeout = 30 * time.Second
	// How long the API server's answers are kept. A kubelet keeps them for longer.
	keepYes    = time.Minute
	keepNo     = 5 * time.Second
	cachedSize = 4096
)

// Gate authenticates and authorises callers as a kubelet does, for all nodes of a process.
type Gate struct {
	client            *client.Client
	tls               *tls.Config
	clientCA          *clientCA
	tokens, decisions *cache.LRUExpireCache
}

// NewGate reads the certificates. It tells warn if no client CA is to be had.
func NewGate(ctx context.Context, c *client.Client, address netip.Addr, opts TLSOptions, warn func(string)) (*Gate, error) {
	config, err := servingConfig(address, opts)
	if err != nil {
		return nil, err
	}
	ca, err := newClientCA(ctx, c, opts.ClientCA, warn)
	if err != nil {
		return nil, err
	}
	return &Gate{
		client: c, tls: config, clientCA: ca, tokens: cache.NewLRUExpireCache(cachedSize),
		decisions: cache.NewLRUExpireCache(cachedSize),
	}, nil
}

func (g *Gate) guard(node string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
		defer cancel()
		user, err := g.authenticate(ctx, r)
		if err != nil || user == nil {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		verb, subresource := accessFor(r)
		access := fmt.Sprintf("(user=%s, verb=%s, resource=nodes, subresource=%s)", user.Username, verb, subresource)
		switch allowed, err := g.authorize(ctx, user, node, verb, subresource); {
		case err != nil:
			http.Error(w, "Authorization error "+access, http.StatusInternalServerError)
		case !allowed:
			http.Error(w, "Forbidden "+access, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// accessFor is the permission on the Node that a request takes. A stream into
// a container takes create even when it is opened with GET.
func accessFor(r *http.Request) (verb, subresource string) {
	first, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(r.URL.Path), "/"), "/")
	verb = "create"
	if r.Method == http.MethodGet && first != "exec" && first != "portForward" && first != "attach" {
		verb = "get"
	}
	switch first {
	case "stats", "metrics":
		return verb, first
	case "logs":
		return verb, "log"
	default:
		return verb, "proxy"
	}
}

// authenticate returns nil for a caller who is not known.
func (g *Gate) authenticate(ctx context.Context, r *http.Request) (*authenticationv1.UserInfo, error) {
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		leaf, intermediates := r.TLS.PeerCertificates[0], x509.NewCertPool()
		for _, certificate := range r.TLS.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := leaf.Verify(x509.VerifyOptions{
			Roots: g.clientCA.roots(ctx), Intermediates: intermediates,
			KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		})
		if err == nil && leaf.Subject.CommonName != "" {
			groups := append([]string{"system:authenticated"}, leaf.Subject.Organization...)
			return &authenticationv1.UserInfo{Username: leaf.Subject.CommonName, Groups: groups}, nil
		}
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, nil
	}
	return cachedAnswer(g.tokens, sha256.Sum256([]byte(token)), func() (*authenticationv1.UserInfo, error) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		review, err := g.client.Kube.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil || !review.Status.Authenticated {
			return nil, err
		}
		return &review.Status.User, nil
	})
}

func (g *Gate) authorize(ctx context.Context, user *authenticationv1.UserInfo, node, verb, subresource string) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Version: "v1", Resource: "nodes", Subresource: subresource, Name: node,
		},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	question, err := json.Marshal(spec)
	if err != nil {
		return false, err
	}
	return cachedAnswer(g.decisions, sha256.Sum256(question), func() (allowed bool, err error) {
		err = g.client.Retry(ctx, func() error {
			review, err := g.client.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx,
				&authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
			allowed = err == nil && review.Status.Allowed
			return err
		})
		return allowed, err
	})
}

// cachedAnswer returns the cached answer or asks for one. The zero value is a no.
func cachedAnswer[T comparable](answers *cache.LRUExpireCache, key [sha256.Size]byte, ask func() (T, error)) (T, error) {
	cached, _ := answers.Get(key)
	if answer, found := cached.(T); found {
		return answer, nil
	}
	var no T
	answer, err := ask()
	if err != nil {
		return no, err
	}
	keep := keepYes
	if answer == no {
		keep = keepNo
	}
	answers.Add(key, answer, keep)
	return answer, nil
}
