package serve

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func (p Program) newRunCommand(app *cli.App) *cobra.Command {
	var flags *runFlags
	cmd := &cobra.Command{
		Use:   "run NAME --provider PROVIDER",
		Short: "Serve a virtual node from this process",
		Long: p.help(`
			Register a node and run its pods on a provider, until interrupted.

			The node has the taint virtual-kubelet.io/provider=PROVIDER:NoSchedule, so only pods that
			tolerate it go there; "kubectl vk target" adds what they need. A node that is not ours, or
			that another live process serves, is never taken over. After a crash, the same command
			waits out the old lease and picks up the running pods.

			The kubelet endpoint listens at the address from which this machine reaches the API server,
			and answers only callers whom the cluster authorises.

			When interrupted it removes the node, unless a backend still runs its pods or --keep-node
			is given. A provider's settings come from --PROVIDER-SETTING flags, --config and the
			backend's usual environment variables; "{program} providers PROVIDER" lists them.`) + p.providerCaveats(),
		Example: p.help(`
			# Serve one node
			{program} run test --provider {provider}

			# Serve 100 nodes of 8 CPUs and a GPU each, open to any pod
			{program} run sim --provider {provider} --count 100 --cpu 8 --resource nvidia.com/gpu=1 --no-taint

			# Choose where the API server finds this machine, for kubectl logs and exec
			{program} run test --provider {provider} --address 192.0.2.10 --port 10250`),
		Args:              cli.Args(1, 1, "a node name"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := flags.options(args[0])
			if err != nil {
				return err
			}
			c, err := app.Client()
			if err != nil {
				return err
			}
			if opts.Provider.Caveat != "" {
				app.Warnf("%s", opts.Provider.Caveat)
			}
			opts.Log = func(line string) { app.Infof("%s", line) }
			var advise sync.Once
			opts.OnReady = func(node string, address netip.Addr) {
				if address.IsLoopback() {
					advise.Do(func() { warnOfLoopback(app, c.Config().Host) })
				}
				_, _ = fmt.Fprintf(app.Out, "node/%s ready\n", node)
			}
			departure, err := kubelet.Run(cmd.Context(), c, opts)
			return explainDeparture(departure, err)
		},
	}
	flags = p.addRunFlags(cmd)
	cli.AddTimeout(cmd, 0)
	return app.Document(cmd, runReference)
}

var runReference = cli.Reference{
	Needs: []cli.Permission{
		{Verbs: "list watch", Resources: "services"},
		{Verbs: "create patch", Resources: "events"},
		{Verbs: "create", Resources: "tokenreviews.authentication.k8s.io subjectaccessreviews.authorization.k8s.io"},
		{Verbs: "get", Resources: "namespaces configmaps", For: "kube-system, and its extension-apiserver-authentication"},
	},
	Uses: []cli.Permission{
		{Verbs: "impersonate", Resources: "users groups", For: "--as-node: system:node:NAME and system:nodes"},
		{Verbs: "delete", Resources: "nodes", For: "removing the node, unless --keep-node is given"},
		{Verbs: "create get list watch patch", Resources: "nodes", For: withoutAsNode},
		{Verbs: "patch", Resources: "nodes/status", For: withoutAsNode},
		{Verbs: "create get update delete", Resources: "leases.coordination.k8s.io", For: withoutAsNode},
		{Verbs: "get list watch delete", Resources: "pods", For: withoutAsNode},
		{Verbs: "update", Resources: "pods/status", For: withoutAsNode},
		{Verbs: "get", Resources: "secrets configmaps", For: withoutAsNode},
		{Verbs: "create", Resources: "serviceaccounts/token", For: "a provider that mounts volumes, without --as-node"},
	},
}

const withoutAsNode = "serving without --as-node"

// providerCaveats continues run's help, at its indentation.
func (p Program) providerCaveats() string {
	var caveats string
	for _, def := range p.Providers {
		if def.Caveat != "" {
			caveats += "\n\n" + strings.TrimSuffix(wrapWords("\t\t\t", def.Caveat), "\n")
		}
	}
	return caveats
}

func warnOfLoopback(app *cli.App, server string) {
	if contract.IsLoopbackServer(server) {
		app.Infof("The kubelet endpoint is on loopback, which the node proxy refuses: kubectl vk top shows requests,\n" +
			"not usage. kubectl logs and exec work only if the API server runs on this machine. --address mends both.")
		return
	}
	app.Warnf("the API server at %s cannot reach a kubelet endpoint on loopback, so kubectl logs, exec and top will "+
		"not work; pass --address with an address of this machine that it can reach", server)
}

// explainDeparture adds to err what is left in the cluster and how to go on.
func explainDeparture(d kubelet.Departure, err error) error {
	var state []string
	if len(d.Removed) > 0 {
		state = append(state, nodesInWords(d.Removed)+" removed")
	}
	if len(d.Kept) == 0 {
		if len(state) == 0 {
			return err
		}
		return cli.Unfinished(err, state[0], diagnosis.Command{})
	}
	kept := nodesInWords(d.Kept) + " kept"
	switch {
	case d.Err != nil:
		kept = nodesInWords(d.Kept) + " could not be cleaned up: " + cli.Explain(d.Err)
	case d.Pods > 0:
		kept += ", with " + text.Count(d.Pods, "unfinished pod") + " that nothing watches now"
	}
	state = append(state, kept+"; run the same command to serve again, or remove what is left:")
	return cli.Unfinished(err, strings.Join(state, "; "), diagnosis.Kubectl("", "vk", "delete", d.Kept[0]))
}

func nodesInWords(names []string) string {
	if len(names) == 1 {
		return "node/" + names[0]
	}
	return text.Count(len(names), "node")
}
