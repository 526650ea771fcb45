package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/deploy"
)

type createCommand struct {
	app    *cli.App
	flags  *serverFlags
	output *cli.Output
	dryRun client.DryRun
	wait   bool
	dump   string
}

func (p Program) newCreateCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --provider PROVIDER --image IMAGE",
		Short: "Serve a virtual node from a Deployment in the cluster",
		Long: p.help(`
			Create a Deployment that runs "{program} run", and wait until the node is Ready. If it does
			not come up, say why. The node has a kubelet's rights and no more: its ServiceAccount may act
			as system:node:NAME, which can see and change only that node and its pods.

			The pod runs as a non-root user. Settings from --config and --PROVIDER-SETTING flags go into
			a ConfigMap; this shell's environment is not used. Credentials come only from --secret, whose
			keys become environment variables, and files in ` + deploy.SecretDir + `.

			Exits 3 if the pod fails in a way that waiting cannot mend. What was made then stays, for
			you to inspect; "kubectl vk delete" removes it.`),
		Example: p.help(`
			{program} create edge --provider {provider} --image registry.example.com/kubectl-trio:v1

			# Print the manifests instead
			{program} create edge --provider {provider} --image kubectl-trio:v1 --dry-run=client -o yaml`),
		Args:              cli.Args(1, 1, "a node name"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c := &createCommand{app: app, flags: p.addServerFlags(cmd), output: app.AddOutput(cmd)}
	cmd.Flags().BoolVar(&c.wait, "wait", true, "Wait until the node is Ready")
	cli.AddDryRun(cmd, &c.dryRun)
	cli.AddDump(cmd, &c.dump)
	cli.AddTimeout(cmd, 5*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) }
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[deploy.NodeDeployment](),
		Needs: []cli.Permission{
			{Verbs: "create get delete", Resources: "deployments.apps serviceaccounts configmaps"},
			{
				Verbs: "create get delete", For: "with every right that the role grants",
				Resources: "clusterroles.rbac.authorization.k8s.io clusterrolebindings.rbac.authorization.k8s.io",
			},
			{Verbs: "list watch", Resources: "nodes pods deployments.apps"},
			{Verbs: "list", Resources: "leases.coordination.k8s.io"},
		},
	})
}

func (c *createCommand) run(ctx context.Context, name string) error {
	server, err := c.flags.server(name, c.app.Namespace())
	if err != nil {
		return err
	}
	manifests, err := server.Manifests()
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if def, _ := c.flags.run.program.findProvider(server.Provider); def.Caveat != "" {
		c.app.Warnf("%s", def.Caveat)
	}
	showManifests := c.dryRun != client.DryRunNone && !c.output.Human() && c.output.Format() != "name"
	if server.Provider == deploy.HostProvider {
		const problem = "provider cri needs root and the runtime's socket, which this pod does not get"
		if !showManifests {
			return errors.New(problem + `; use "kubectl vk run" on the runtime's host, or edit the output of --dry-run -o yaml`)
		}
		c.app.Warnf("%s; add them before you apply this", problem)
	}
	if showManifests && c.dryRun == client.DryRunClient {
		return view.PrintManifests(c.output, manifests)
	}

	conn, err := c.app.Client()
	if err != nil {
		return err
	}
	progress := c.app.Progress()
	result, err := deploy.Create(ctx, conn, deploy.CreateOptions{
		Server: server, DryRun: c.dryRun, NoWait: !c.wait, Progress: progress.Update,
	})
	progress.Done()
	if result == nil {
		return err
	}
	if showManifests {
		return view.PrintManifests(c.output, manifests)
	}
	if printErr := c.resultView().PrintOne(c.output, *result); err == nil {
		return printErr
	}
	if errors.Is(err, deploy.ErrNotStarting) {
		err = cli.Exitf(cli.Unhealthy, "%w", err)
	}
	if c.dump != "" && (errors.Is(err, deploy.ErrNotStarting) || cli.IsTimeout(ctx)) {
		c.dumpServer(ctx, conn, result.Query())
	}
	return cli.Unfinished(err, "What was created stays, and keeps trying. To remove it:",
		diagnosis.Kubectl(server.Namespace, "vk", "delete", name))
}

func (c *createCommand) resultView() cli.View[deploy.NodeDeployment] {
	return cli.View[deploy.NodeDeployment]{
		Name: func(d deploy.NodeDeployment) string { return view.NodeName(d.Metadata) },
		Text: func(w io.Writer, items []deploy.NodeDeployment) error {
			d := items[0]
			var lines strings.Builder
			for _, o := range d.Objects {
				fmt.Fprintf(&lines, "%s created%s\n", o, cli.DryRunSuffix(c.dryRun))
			}
			if d.Ready {
				fmt.Fprintf(&lines, "%s ready\n", nodesInWords(d.Nodes))
			} else if len(d.Findings) > 0 {
				fmt.Fprintf(&lines, "%s not ready\n", nodesInWords(d.Nodes))
			}
			_, err := io.WriteString(w, lines.String())
			return errors.Join(err, report.Findings(w, d.Findings, report.For(c.app).Indented()))
		},
	}
}

func (c *createCommand) dumpServer(ctx context.Context, conn *client.Client, query client.Query) {
	read, cancel := grace.Period(ctx, 10*time.Second)
	defer cancel()
	opts := record.DumpOptions{Dir: c.dump}
	deployments, err := client.List(read, conn, client.Deployments, query)
	for _, deployment := range deployments {
		opts.Objects = append(opts.Objects, deployment)
	}
	if err == nil {
		opts.Pods, err = client.List(read, conn, client.Pods, query)
	}
	if err != nil {
		c.app.Warnf("not in the dump: %s", cli.Explain(err))
	}
	report.Dump(ctx, c.app, opts)
}
