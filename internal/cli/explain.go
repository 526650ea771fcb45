package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

var deniedByRBAC = regexp.MustCompile(`User "[^"]*" cannot (\w+) resource "([^"]+)"`)

// Explain words an error as one escaped line with its cause and what to do about it.
func Explain(err error) string {
	message := err.Error()
	request, isRequest := errors.AsType[*url.Error](err)
	switch {
	case isRequest:
		message = strings.Replace(message, request.Error(), explainRequest(request), 1)
	case apierrors.IsUnauthorized(err):
		message += "; the cluster did not accept your credentials: log in again or check --context"
	case apierrors.IsForbidden(err):
		if denied := deniedByRBAC.FindStringSubmatch(message); denied != nil {
			message += fmt.Sprintf("; ask for a role that allows %q on %q", denied[1], denied[2])
		}
	case apierrors.IsNotFound(err) && strings.HasSuffix(message, `" not found`):
		message += "; check the name, the namespace and the context"
	}
	return text.Line(message)
}

func explainRequest(request *url.Error) string {
	server := request.URL
	if parsed, err := url.Parse(request.URL); err == nil {
		server = parsed.Scheme + "://" + parsed.Host
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](request); ok {
		return fmt.Sprintf("cannot trust the server at %s: %v; check its certificate authority", server, untrusted.Err)
	}
	cause := request.Err
	if network, ok := errors.AsType[*net.OpError](request); ok {
		cause = network.Err
	}
	return fmt.Sprintf("cannot reach the server at %s: %s; check that it is running and that this is the one you meant",
		server, strings.TrimPrefix(cause.Error(), "connect: "))
}
