package vk

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

const (
	mostNodes            = 10_000
	shortestLease        = 2 * time.Second
	kubeletsLongestDelay = 5 * time.Minute
)

// runFlags are the flags of run as they were typed.
type runFlags struct {
	cmd      *cobra.Command
	settings *providerFlags
	// opts holds the flags that need no conversion.
	opts              kubelet.Options
	provider, address string
	cpu, memory       string
	count, maxPods    int
	labels, resources []string
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{cmd: cmd, settings: addProviderFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.provider, "provider", "", "What runs the pods: "+strings.Join(providerNames(), ", "))
	cli.CompleteValues(cmd, "provider", providerNames()...)
	flags.IntVar(&f.count, "count", 0, "Serve this many nodes, named NAME-0, NAME-1 and so on")
	flags.StringVar(&f.cpu, "cpu", "", "CPUs of each node, in place of the backend's figure")
	flags.StringVar(&f.memory, "memory", "", "Memory of each node, such as 64Gi, in place of the backend's figure")
	flags.IntVar(&f.maxPods, "max-pods", 0, "Most pods on each node, in place of the backend's figure")
	flags.StringSliceVar(&f.resources, "resource", nil, "A further resource of each node, as NAME=QUANTITY; repeatable")
	flags.StringSliceVar(&f.labels, "label", nil, "A label for each node, as KEY=VALUE; repeatable")
	flags.BoolVar(&f.opts.NoTaint, "no-taint", false, "Leave out the taint, so that any pod may be scheduled there")
	flags.BoolVar(&f.opts.KeepNode, "keep-node", false, "Leave the node in the cluster when interrupted")
	flags.StringVar(&f.address, "address", "127.0.0.1", "IP address of the kubelet endpoint; the API server must reach it")
	flags.IntVar(&f.opts.Port, "port", 0, "Port of the kubelet endpoint, counting up with --count; 0 takes a free one")
	flags.IntVar(&f.opts.HealthPort, "health-port", 0, "Serve /healthz and /readyz over plain HTTP on this port")
	flags.StringVar(&f.opts.TLS.ClientCA, "client-ca", "", "PEM file of the CA that callers' certificates must have, in place of the cluster's")
	flags.StringVar(&f.opts.TLS.CertFile, "tls-cert-file", "", "Serving certificate, in place of a self-signed one")
	flags.StringVar(&f.opts.TLS.KeyFile, "tls-private-key-file", "", "Key of --tls-cert-file")
	cli.DurationVar(cmd, &f.opts.LeaseDuration, "lease-duration", kubelet.DefaultLeaseDuration, "How long the node's lease lasts, and so the wait after a crash")
	cli.DurationVar(cmd, &f.opts.MaxBackoff, "max-backoff", kubeletsLongestDelay, "Longest wait before a container is restarted or an image pulled again")
	return f
}

func (f *runFlags) options(name string) (opts kubelet.Options, err error) {
	opts = f.opts
	if opts.Provider, err = findProvider(f.provider); err != nil {
		return opts, err
	}
	if opts.Names, err = f.nodeNames(name); err != nil {
		return opts, err
	}
	if opts.Capacity, err = f.capacity(); err != nil {
		return opts, err
	}
	if opts.Labels, err = parseNodeLabels(f.labels); err != nil {
		return opts, err
	}
	opts.Address, err = netip.ParseAddr(f.address)
	switch {
	case err != nil || opts.Address.IsUnspecified() || opts.Address.Zone() != "":
		return opts, cli.Usagef("--address must be one IP address of this machine, which the API server will dial, not %q", f.address)
	case opts.Port < 0 || opts.Port > math.MaxUint16-len(opts.Names)+1:
		return opts, cli.Usagef("--port must be from 0 to %d", math.MaxUint16-len(opts.Names)+1)
	case opts.HealthPort < 0 || opts.HealthPort > math.MaxUint16:
		return opts, cli.Usagef("--health-port must be from 0 to %d", math.MaxUint16)
	case (opts.TLS.CertFile == "") != (opts.TLS.KeyFile == ""):
		return opts, cli.Usagef("--tls-cert-file and --tls-private-key-file go together")
	case opts.LeaseDuration < shortestLease || opts.LeaseDuration > kubelet.DefaultLeaseDuration:
		return opts, cli.Usagef("--lease-duration must be from %s to %s", text.Duration(shortestLease), text.Duration(kubelet.DefaultLeaseDuration))
	case opts.MaxBackoff < time.Second || opts.MaxBackoff > kubeletsLongestDelay:
		return opts, cli.Usagef("--max-backoff must be from 1s to %s", text.Duration(kubeletsLongestDelay))
	}
	opts.Settings, err = f.settings.resolve(opts.Provider)
	return opts, err
}

func (f *runFlags) nodeNames(name string) ([]string, error) {
	names := []string{name}
	if f.cmd.Flags().Changed("count") {
		if f.count < 1 || f.count > mostNodes {
			return nil, cli.Usagef("--count must be from 1 to %d", mostNodes)
		}
		names = make([]string, f.count)
		for i := range names {
			names[i] = fmt.Sprintf("%s-%d", name, i)
		}
	}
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
	for _, a := range []amount{{"cpu", "cpu", f.cpu}, {"memory", "memory", f.memory}, {"max-pods", "pods", fmt.Sprint(f.maxPods)}} {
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

func parseNodeLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		switch {
		case !found || len(validation.IsQualifiedName(key)) > 0 || len(validation.IsValidLabelValue(value)) > 0:
			return nil, cli.Usagef("--label takes a valid KEY=VALUE, such as team=ml, not %q", pair)
		case key == contract.ProviderLabel:
			return nil, cli.Usagef("--label cannot set %s: --provider does", key)
		}
		labels[key] = value
	}
	return labels, nil
}
