package azurebatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
)

// The kinds of credential. There is no chain that tries them in turn: it would probe a metadata
// address unasked, and could sign in as someone unexpected.
const (
	sharedKey        = "sharedKey"
	clientSecret     = "clientSecret"
	workloadIdentity = "workloadIdentity"
	managedIdentity  = "managedIdentity"
	azureCLI         = "azureCLI"
)

func clientOptions(endpoint *url.URL, v provider.Values, transport policy.Transporter) (batch.Options, error) {
	options := batch.Options{Endpoint: endpoint, Transport: transport}
	kind := v.String("credential")
	needs := map[string][]string{
		sharedKey:        {"accessKey"},
		clientSecret:     {"tenantId", "clientId", "clientSecret"},
		workloadIdentity: {"tenantId", "clientId", "federatedTokenFile"},
	}
	for _, setting := range Definition().Settings {
		if slices.Contains(needs[kind], setting.Name) && v.String(setting.Name) == "" {
			return options, fmt.Errorf("the credential %s needs the setting %s or $%s; set it, or choose another credential",
				kind, setting.Name, setting.Env[0])
		}
	}
	var err error
	if kind == sharedKey {
		account, _, _ := strings.Cut(endpoint.Hostname(), ".")
		options.Key, err = batch.NewSharedKey(cmp.Or(v.String("account"), account), v.String("accessKey"))
		return options, err
	}
	credential, err := tokenCredential(kind, v, transport)
	if err != nil {
		return options, fmt.Errorf("credential %s: %w", kind, err)
	}
	options.Token = briefErrors{credential, kind}
	return options, nil
}

func tokenCredential(kind string, v provider.Values, transport policy.Transporter) (azcore.TokenCredential, error) {
	tenant, client, authority := v.String("tenantId"), v.String("clientId"), v.String("authorityHost")
	common := azcore.ClientOptions{Transport: transport, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: authority}}
	// Discovery would ask Azure's public sign-in host about an authority that the user has already chosen.
	noDiscovery := authority != ""
	switch kind {
	case clientSecret:
		return azidentity.NewClientSecretCredential(tenant, client, v.String("clientSecret"),
			&azidentity.ClientSecretCredentialOptions{ClientOptions: common, DisableInstanceDiscovery: noDiscovery})
	case workloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: common, DisableInstanceDiscovery: noDiscovery,
			TenantID: tenant, ClientID: client, TokenFilePath: v.String("federatedTokenFile"),
		})
	case managedIdentity:
		options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: common}
		if client != "" {
			options.ID = azidentity.ClientID(client)
		}
		return azidentity.NewManagedIdentityCredential(options)
	case azureCLI:
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: tenant})
	}
	return nil, errors.New("unknown kind")
}

// briefErrors turns azidentity's dump of a whole response into a line that fits a node's condition.
type briefErrors struct {
	azcore.TokenCredential
	kind string
}

func (c briefErrors) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, opts)
	if err == nil || ctx.Err() != nil {
		return token, err
	}
	text := err.Error()
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failed.RawResponse != nil {
		var body struct {
			Description string `json:"error_description"`
		}
		if data, err := runtime.Payload(failed.RawResponse); err == nil && json.Unmarshal(data, &body) == nil {
			text = cmp.Or(body.Description, text)
		}
	}
	line, _, _ := strings.Cut(text, "\n")
	return token, fmt.Errorf("cannot sign in with the credential %s: %s", c.kind, strings.TrimSpace(line))
}
