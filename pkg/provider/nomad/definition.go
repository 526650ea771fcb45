// Package nomad runs a virtual node's containers on HashiCorp Nomad, each attempt as one batch job.
package nomad

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	driverDocker  = "docker"
	driverExec    = "exec"
	driverRawExec = "raw_exec"
)

// Definition describes the provider and its settings.
func Definition() provider.Definition {
	return provider.Definition{
		Name:    "nomad",
		Summary: "Runs each container as a job on HashiCorp Nomad",
		// The event stream brings changes sooner; polling covers its gaps.
		PollInterval: 5 * time.Second,
		Open:         open,
		Settings: []provider.Setting{
			{Name: "address", Usage: "URL of a Nomad agent", Default: "http://127.0.0.1:4646", Env: []string{"NOMAD_ADDR"}},
			{Name: "region", Usage: "Nomad region, if not the agent's", Env: []string{"NOMAD_REGION"}},
			{
				Name: "namespace", Usage: "Nomad namespace that holds the jobs", Default: api.DefaultNamespace,
				Env: []string{"NOMAD_NAMESPACE"},
			},
			{Name: "token", Usage: "ACL token", Env: []string{"NOMAD_TOKEN"}, Secret: true},
			{
				Name: "httpAuth", Usage: "USER:PASSWORD for a proxy in front of Nomad",
				Env: []string{"NOMAD_HTTP_AUTH"}, Secret: true,
			},
			{
				Name: "caCert", Usage: "File of the authority that signed the agent's certificate",
				Env: []string{"NOMAD_CACERT"},
			},
			{Name: "caPath", Usage: "Directory of such files", Env: []string{"NOMAD_CAPATH"}},
			{Name: "clientCert", Usage: "File of a client certificate", Env: []string{"NOMAD_CLIENT_CERT"}},
			{Name: "clientKey", Usage: "File of the client certificate's key", Env: []string{"NOMAD_CLIENT_KEY"}},
			{
				Name: "tlsServerName", Usage: "Name to expect in the agent's certificate",
				Env: []string{"NOMAD_TLS_SERVER_NAME"},
			},
			{
				Name: "skipVerify", Usage: "Do not verify the agent's certificate", Type: provider.Bool,
				Env: []string{"NOMAD_SKIP_VERIFY"},
			},
			{
				Name: "driver", Usage: "Task driver; raw_exec gives every pod author the agent's rights",
				Default: driverDocker, Choices: []string{driverDocker, driverExec, driverRawExec},
			},
			{
				Name: "datacenters", Usage: "Datacenters that pods may use; * matches any text", Type: provider.List,
				Default: "*",
			},
			{Name: "nodePool", Usage: "Node pool that runs the jobs", Default: api.NodePoolDefault},
			{Name: "mhzPerCpu", Usage: "MHz that one CPU stands for, if not the clients' average", Type: provider.Int},
			{Name: "defaultMemory", Usage: "Memory of a container that names none", Default: "300Mi"},
			{
				Name: "pullTimeout", Usage: "Time that the docker driver gives one pull", Type: provider.Duration,
				Default: "1h",
			},
		},
	}
}

// settings are those that shape jobs.
type settings struct {
	node, prefix                string
	namespace, driver, nodePool string
	datacenters                 []string
	mhzPerCPU                   int64
	defaultMemory               resource.Quantity
	pullTimeout                 time.Duration
}

func open(_ context.Context, opts provider.Options) (provider.Provider, error) {
	s, err := parseSettings(opts)
	if err != nil {
		return nil, err
	}
	client, address, err := newClient(opts.Settings)
	if err != nil {
		return nil, err
	}
	return &backend{settings: s, client: client, address: address, kills: newDeadlines()}, nil
}

func parseSettings(opts provider.Options) (settings, error) {
	v := opts.Settings
	s := settings{
		node: opts.Node, prefix: "vk-" + opts.Owner + "-",
		namespace: v.String("namespace"), driver: v.String("driver"), nodePool: v.String("nodePool"),
		datacenters: v.List("datacenters"), mhzPerCPU: int64(v.Int("mhzPerCpu")), pullTimeout: v.Duration("pullTimeout"),
	}
	var err error
	s.defaultMemory, err = resource.ParseQuantity(v.String("defaultMemory"))
	switch {
	case err != nil || s.defaultMemory.Value() < minMemoryMB*megabyte:
		return s, fmt.Errorf("defaultMemory must be a quantity of at least %dMi, such as 512Mi, not %q",
			minMemoryMB, v.String("defaultMemory"))
	case s.namespace == "" || s.namespace == api.AllNamespacesNamespace:
		return s, fmt.Errorf("namespace must name one Nomad namespace, not %q", s.namespace)
	case len(s.datacenters) == 0:
		return s, errors.New("datacenters must name at least one datacenter, or *")
	case s.pullTimeout <= 0:
		return s, errors.New("pullTimeout must be positive")
	case s.mhzPerCPU < 0:
		return s, errors.New("mhzPerCpu must be positive")
	}
	return s, nil
}

// newClient also returns the address in a form that is safe to print.
func newClient(v provider.Values) (*api.Client, string, error) {
	address, err := url.Parse(v.String("address"))
	if err != nil || !slices.Contains([]string{"http", "https", "unix"}, address.Scheme) {
		return nil, "", errors.New("address must be a URL such as https://nomad.example.com:4646")
	}
	address.Path = strings.TrimSuffix(address.Path, "/")
	config := &api.Config{
		Address: address.String(), Region: v.String("region"), Namespace: v.String("namespace"),
		SecretID: strings.TrimSpace(v.String("token")),
		TLSConfig: &api.TLSConfig{
			CACert: v.String("caCert"), CAPath: v.String("caPath"),
			ClientCert: v.String("clientCert"), ClientKey: v.String("clientKey"),
			TLSServerName: v.String("tlsServerName"), Insecure: v.Bool("skipVerify"),
		},
	}
	if auth := v.String("httpAuth"); auth != "" {
		user, password, _ := strings.Cut(auth, ":")
		config.HttpAuth = &api.HttpBasicAuth{Username: user, Password: password}
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, "", fmt.Errorf("cannot load the TLS files (caCert, caPath, clientCert, clientKey): %w", err)
	}
	address.User, address.RawQuery = nil, ""
	return client, address.String(), nil
}
