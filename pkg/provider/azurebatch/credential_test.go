package azurebatch

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

// confined carries requests to one local server, and fails the test rather than send any other.
type confined struct {
	t      *testing.T
	server *httptest.Server
}

func (c confined) Do(r *http.Request) (*http.Response, error) {
	if "https://"+r.URL.Host != c.server.URL {
		c.t.Errorf("a request was meant for %s", r.URL.Host)
		return nil, errors.New("not the test's server")
	}
	return c.server.Client().Do(r)
}

// signIn serves the stand-in over TLS, beside a stand-in for the sign-in service that knows one secret.
func signIn(t *testing.T, account *batchstandin.Server, secret string) confined {
	mux := http.NewServeMux()
	mux.Handle("/", account)
	mux.HandleFunc("/tenant/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"issuer":"%[1]s/v2.0","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, "https://"+r.Host+"/tenant")
	})
	mux.HandleFunc("/tenant/token", func(w http.ResponseWriter, r *http.Request) {
		at.Mentions(t, r.FormValue("scope"), "https://batch.core.windows.net//.default")
		if r.FormValue("client_secret")+r.FormValue("client_assertion") != secret {
			http.Error(w, `{"error":"invalid_client","error_description":"AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"}`, http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600,"token_type":"Bearer"}`, account.Token)
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	return confined{t, server}
}

func TestTokenCredentials(t *testing.T) {
	// With a region, the library would look for a regional sign-in host.
	t.Setenv("AZURE_REGIONAL_AUTHORITY_NAME", "")
	t.Setenv("MSAL_FORCE_REGION", "")
	account := batchstandin.Start(t, batchstandin.DefaultPool())
	local := signIn(t, account, "right")
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("right"), 0o600); err != nil {
		t.Fatal(err)
	}
	check := func(kind, secret string) error {
		p, err := tryOpen(account, at.NewOwner(), provider.Values{
			"endpoint": local.server.URL, "authorityHost": local.server.URL, "accessKey": "",
			"credential": kind, "tenantId": "tenant", "clientId": "app", "clientSecret": secret, "federatedTokenFile": file,
		}, local)
		if err == nil {
			_, err = p.Info(t.Context())
		}
		return err
	}
	if err := errors.Join(check(clientSecret, "right"), check(workloadIdentity, "")); err != nil {
		t.Error(err)
	}
	err := check(clientSecret, "hunter2")
	if at.Mentions(t, err, "cannot sign in", "AADSTS7000215"); strings.ContainsAny(fmt.Sprint(err), "\r\n") || strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the error is %q", err)
	}
}
