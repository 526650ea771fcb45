// Package azurebatch runs a virtual node's containers on an existing Azure Batch pool, each attempt
// as one container task. It follows the service's documents and has not been run against the live service.
package azurebatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
)

const (
	elevationAdmin    = "admin"
	elevationNonAdmin = "nonadmin"
)

// Definition describes the provider and its settings.
func Definition() provider.Definition {
	return provider.Definition{
		Name:         "azurebatch",
		Summary:      "Runs each container as a task on an Azure Batch pool",
		Caveat:       "The azurebatch provider has not been run against the live service, only against a local stand-in.",
		PollInterval: 2 * time.Second,
		Open:         func(_ context.Context, opts provider.Options) (provider.Provider, error) { return open(opts, nil) },
		Settings: []provider.Setting{
			{
				Name: "endpoint", Usage: "https://ACCOUNT.REGION.batch.azure.com", Required: true,
				Env: []string{"AZURE_BATCH_ENDPOINT"},
			},
			{
				Name: "pool", Usage: "id of a Linux pool with a container configuration", Required: true,
				Env: []string{"AZURE_BATCH_POOL_ID", "AZURE_BATCH_POOLID"},
			},
			{
				Name: "credential", Usage: "How to sign in; no other way is tried", Default: sharedKey,
				Choices: []string{sharedKey, clientSecret, workloadIdentity, managedIdentity, azureCLI},
			},
			{
				Name: "account", Usage: "Account name, if not the start of the endpoint's host",
				Env: []string{"AZURE_BATCH_ACCOUNT"},
			},
			{
				Name: "accessKey", Usage: "The account's key, for sharedKey", Secret: true,
				Env: []string{"AZURE_BATCH_ACCESS_KEY"},
			},
			{Name: "tenantId", Usage: "Microsoft Entra tenant", Env: []string{"AZURE_TENANT_ID"}},
			{Name: "clientId", Usage: "Application or user-assigned identity", Env: []string{"AZURE_CLIENT_ID"}},
			{
				Name: "clientSecret", Usage: "The application's secret, for clientSecret", Secret: true,
				Env: []string{"AZURE_CLIENT_SECRET"},
			},
			{
				Name: "federatedTokenFile", Usage: "Token file, for workloadIdentity",
				Env: []string{"AZURE_FEDERATED_TOKEN_FILE"},
			},
			{Name: "authorityHost", Usage: "Sign-in URL, if not Azure's public one", Env: []string{"AZURE_AUTHORITY_HOST"}},
			{
				Name: "allowSecretEnv", Usage: "Allow env from Secrets, which anyone who can read a task can then read",
				Type: provider.Bool,
			},
			{
				Name: "elevation", Usage: "Tasks' user; admin is root", Default: elevationNonAdmin,
				Choices: []string{elevationNonAdmin, elevationAdmin},
			},
			{
				Name: "mounts", Type: provider.List,
				Usage: "Batch directories that every pod gets, read-only unless :rw follows: " +
					strings.Join(batch.MountSources, ", "),
			},
			{Name: "maxMachines", Usage: "Machines to offer, for a pool that scales itself", Type: provider.Int},
			{Name: "machineCpus", Usage: "CPUs of one machine, if its size is not known", Type: provider.Int},
			{Name: "machineMemory", Usage: "Memory of one machine, if its size is not known"},
			{Name: "machineGpus", Usage: "GPUs of one machine, if its size is not known", Type: provider.Int},
		},
	}
}

// settings are those that shape jobs and tasks.
type settings struct {
	node, job, pool string
	elevation       string
	allowSecretEnv  bool
	maxMachines     int
	mounts          []batch.Mount
	// machine overrides, where not zero, what is known of the pool's size.
	machine machine
}

// open takes the transport for both the service and the sign-in; nil is the default one.
func open(opts provider.Options, transport policy.Transporter) (provider.Provider, error) {
	s, err := parseSettings(opts)
	if err != nil {
		return nil, err
	}
	endpoint, err := batch.ParseEndpoint(opts.Settings.String("endpoint"))
	if err != nil {
		return nil, err
	}
	options, err := clientOptions(endpoint, opts.Settings, transport)
	if err != nil {
		return nil, err
	}
	return &backend{
		settings: s, client: batch.New(options), endpoint: endpoint.String(), credential: opts.Settings.String("credential"),
	}, nil
}

func parseSettings(opts provider.Options) (settings, error) {
	v := opts.Settings
	s := settings{
		node: opts.Node, job: "vk-" + opts.Owner, pool: v.String("pool"),
		elevation: v.String("elevation"), allowSecretEnv: v.Bool("allowSecretEnv"), maxMachines: v.Int("maxMachines"),
		machine: machine{cpus: int64(v.Int("machineCpus")), gpus: int64(v.Int("machineGpus"))},
	}
	if s.maxMachines < 0 || s.machine.cpus < 0 || s.machine.gpus < 0 {
		return s, errors.New("maxMachines, machineCpus and machineGpus cannot be negative")
	}
	if text := v.String("machineMemory"); text != "" {
		memory, err := resource.ParseQuantity(text)
		if err != nil || memory.Value() < gibibyte/4 {
			return s, fmt.Errorf("machineMemory must be a quantity with a unit, such as 16Gi, not %q", text)
		}
		s.machine.memory = memory.Value()
	}
	var err error
	s.mounts, err = parseMounts(v.List("mounts"))
	return s, err
}

func parseMounts(items []string) ([]batch.Mount, error) {
	mounts := []batch.Mount{}
	for _, item := range items {
		source, writable := strings.CutSuffix(item, ":rw")
		if !slices.Contains(batch.MountSources, source) {
			return nil, fmt.Errorf("mounts takes %s, each with :rw if pods may write there, not %q",
				strings.Join(batch.MountSources, ", "), item)
		}
		mounts = append(mounts, batch.Mount{Source: source, ReadOnly: !writable})
	}
	return mounts, nil
}
