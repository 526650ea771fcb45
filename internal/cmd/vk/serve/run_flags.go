package serve

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

const (
	maxNodes          = 10_000
	shortestLease     = 2 * time.Second
	kubeletMaxBackoff = 5 * time.Minute
)

// runFlags are the flags of run as they were typed.
type runFlags struct {
	program  Program
	cmd      *cobra.Command
	settings *providerFlags
	// opts holds the flags that need no conversion.
	opts              kubelet.Options
	provider, address string
	cpu, memory       string
	count, maxPods    int
	labels, resources []string
}

func (p Program) addRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{program: p, cmd: cmd, settings: p.addProviderFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.provider, "provider", p.defaultProvider(),
		"What runs the pods: "+strings.Join(p.providerNames(), ", "))
	cli.CompleteValues(cmd, "provider", p.providerNames()...)
	flags.IntVar(&f.count, "count", 0, "Serve this many nodes, NAME-0 and so on, which share the backend's capacity")
	flags.StringVar(&f.cpu, "cpu", "", "CPUs of each node, in place of the backend's figure")
	flags.StringVar(&f.memory, "memory", "", "Memory of each node, such as 64Gi, in place of the backend's figure")
	flags.IntVar(&f.maxPods, "max-pods", 0, "Most pods on each node, in place of the backend's figure")
	flags.StringSliceVar(&f.resources, "resource", nil, "A further resource of each node, as NAME=QUANTITY; repeatable")
	flags.StringSliceVar(&f.labels, "label", nil, "A label for each node, as KEY=VALUE; repeatable")
	flags.BoolVar(&f.opts.NoTaint, "no-taint", false, "Leave out the taint, so that any pod may be scheduled there")
	flags.BoolVar(&f.opts.KeepNode, "keep-node", false, "Leave the node in the cluster when interrupted")
	flags.BoolVar(&f.opts.AsNode, "as-node", false, "Impersonate system:node:NAME, and so have only a kubelet's rights")
	flags.StringVar(&f.address, "address", "",
		"IP address of the kubelet endpoint, if not the one that reaches the API server")
	flags.IntVar(&f.opts.Port, "port", 0, "Port of the kubelet endpoint, counting up with --count; 0 takes a free one")
	flags.IntVar(&f.opts.HealthPort, "health-port", 0, "Serve /healthz and /readyz over plain HTTP on this port")
	flags.StringVar(&f.opts.TLS.ClientCA, "client-ca", "",
		"PEM file of the CA that callers' certificates must have, in place of the cluster's")
	flags.StringVar(&f.opts.TLS.CertFile, "tls-cert-file", "", "Serving certificate, in place of a self-signed one")
	flags.StringVar(&f.opts.TLS.KeyFile, "tls-private-key-file", "", "Key of --tls-cert-file")
	cli.DurationVar(cmd, &f.opts.LeaseDuration, "lease-duration",
		kubelet.DefaultLeaseDuration, "How long the node's lease lasts, and so the wait after a crash")
	cli.DurationVar(cmd, &f.opts.MaxBackoff, "max-backoff", kubeletMaxBackoff,
		"Longest wait before a container is restarted or an image pulled again")
	return f
}

func (f *runFlags) options(name string) (opts kubelet.Options, err error) {
	opts = f.opts
	if opts.Provider, err = f.program.findProvider(f.provider); err != nil {
		return opts, err
	}
	if opts.Names, err = f.nodeNames(name); err != nil {
		return opts, err
	}
	if opts.Capacity, err = f.capacity(); err != nil {
		return opts, err
	}
	if opts.Labels, err = f.nodeLabels(); err != nil {
		return opts, err
	}
	if opts.Address, err = f.endpointAddress(); err != nil {
		return opts, err
	}
	switch {
	case opts.Port < 0 || opts.Port > math.MaxUint16-len(opts.Names)+1:
		return opts, cli.Usagef("--port must be from 0 to %d", math.MaxUint16-len(opts.Names)+1)
	case opts.HealthPort < 0 || opts.HealthPort > math.MaxUint16:
		return opts, cli.Usagef("--health-port must be from 0 to %d", math.MaxUint16)
	case (opts.TLS.CertFile == "") != (opts.TLS.KeyFile == ""):
		return opts, cli.Usagef("--tls-cert-file and --tls-private-key-file go together")
	case opts.LeaseDuration < shortestLease || opts.LeaseDuration > kubelet.DefaultLeaseDuration:
		return opts, cli.Usagef("--lease-duration must be from %s to %s",
			text.Duration(shortestLease), text.Duration(kubelet.DefaultLeaseDuration))
	case opts.MaxBackoff < time.Second || opts.MaxBackoff > kubeletMaxBackoff:
		return opts, cli.Usagef("--max-backoff must be from 1s to %s", text.Duration(kubeletMaxBackoff))
	}
	opts.Command = f.commandLine(name, opts.Provider.Name)
	opts.Settings, err = f.settings.resolve(opts.Provider)
	return opts, err
}

// endpointAddress is zero if the flag is not given.
func (f *runFlags) endpointAddress() (netip.Addr, error) {
	if !f.cmd.Flags().Changed("address") {
		return netip.Addr{}, nil
	}
	address, err := netip.ParseAddr(f.address)
	if err != nil || address.IsUnspecified() || address.Zone() != "" {
		return address, cli.Usagef(
			"--address must be one IP address of this machine, which the API server will dial, not %q", f.address)
	}
	return address, nil
}

// commandLine is this run as the Node records it. Whoever reads nodes sees it, so a value with a credential is left out.
func (f *runFlags) commandLine(name, provider string) []string {
	words := append(strings.Fields(f.program.Name), "run", name)
	f.cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, arg := range argsOf(flag) {
			if contract.IsServingFlag(arg, provider) && secrets.Mask(arg) == arg {
				words = append(words, arg)
			}
		}
	})
	return words
}

// argsOf spells a flag as it was given.
func argsOf(flag *pflag.Flag) []string {
	values := []string{flag.Value.String()}
	list, isList := flag.Value.(pflag.SliceValue)
	switch {
	case !flag.Changed:
		return nil
	case isList:
		values = list.GetSlice()
	case flag.Value.Type() == "bool" && values[0] == "true":
		return []string{"--" + flag.Name}
	}
	args := make([]string, len(values))
	for i, value := range values {
		args[i] = "--" + flag.Name + "=" + value
	}
	return args
}

func (f *runFlags) nodeNames(name string) ([]string, error) {
	if f.cmd.Flags().Changed("count") && (f.count < 1 || f.count > maxNodes) {
		return nil, cli.Usagef("--count must be from 1 to %d", maxNodes)
	}
	names := contract.NodeNames(name, f.count)
	if longest := names[len(names)-1]; len(validation.IsDNS1123Subdomain(longest)) > 0 {
		return nil, cli.Usagef("%q is not a node name: use at most 253 lower-case letters, digits, '-' and '.'", longest)
	}
	return names, nil
}

func (f *runFlags) capacity() (corev1.ResourceList, error) {
	type amount struct{ flag, name, value string }
	var amounts []amount
	for _, pair := range f.resources {
		name, value, found := strings.Cut(pair, "=")
		if !found || len(validation.IsQualifiedName(name)) > 0 {
			return nil, cli.Usagef("--resource takes NAME=QUANTITY, such as nvidia.com/gpu=8, not %q", pair)
		}
		amounts = append(amounts, amount{"resource", name, value})
	}
	for _, a := range []amount{
		{"cpu", "cpu", f.cpu}, {"memory", "memory", f.memory}, {"max-pods", "pods", fmt.Sprint(f.maxPods)},
	} {
		if f.cmd.Flags().Changed(a.flag) {
			amounts = append(amounts, a)
		}
	}
	capacity := corev1.ResourceList{}
	for _, a := range amounts {
		quantity, err := resource.ParseQuantity(a.value)
		if err != nil || quantity.Sign() < 0 {
			return nil, cli.Usagef("--%s takes a quantity of at least 0, such as 8 or 64Gi, not %q", a.flag, a.value)
		}
		capacity[corev1.ResourceName(a.name)] = quantity
	}
	return capacity, nil
}

func (f *runFlags) nodeLabels() (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range f.labels {
		key, value, found := strings.Cut(pair, "=")
		switch {
		case !found || len(validation.IsQualifiedName(key)) > 0 || len(validation.IsValidLabelValue(value)) > 0:
			return nil, cli.Usagef("--label takes a valid KEY=VALUE, such as team=ml, not %q", pair)
		case key == contract.ProviderLabel:
			return nil, cli.Usagef("--label cannot set %s: --provider does", key)
		case f.opts.AsNode && !contract.KubeletMaySet(key):
			return nil, cli.Usagef("--label cannot set %s: a kubelet may not give itself that label; use kubectl label node", key)
		}
		labels[key] = value
	}
	return labels, nil
}
