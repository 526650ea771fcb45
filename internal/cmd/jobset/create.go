package jobset

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

type createCommand struct {
	submitCommand
	training          jobset.Training
	pods, cpu, memory string
	env               []string
}

func newCreate(app *cli.App) *cobra.Command {
	c := &createCommand{submitCommand: submitCommand{app: app}}
	cmd := &cobra.Command{
		Use:   "create NAME --image IMAGE --pods N [-- COMMAND...]",
		Short: "Start a run on several pods, with no YAML",
		Long: `
			Create a JobSet that runs one command on several pods. Each pod gets the variables with
			which torchrun finds the others, so "torchrun train.py" needs no flags. When a pod fails,
			all start again, up to --max-restarts times.

			With --min and --max, torchrun goes on at any size between them, as "scale" and "autoscale"
			need. The JobSet is checked and followed as by "submit".`,
		Example: `
			# Train on two pods with eight GPUs each
			kubectl jobset create llm --image example.com/train:1 --pods 2 --gpus 8 -- torchrun train.py

			# Write the manifest instead, to edit and submit
			kubectl jobset create llm --image example.com/train:1 --pods 2 --dry-run=client -o yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	flags, t := cmd.Flags(), &c.training
	flags.StringVar(&t.Image, "image", "", "The image that each pod runs")
	flags.StringVar(&c.pods, "pods", "1", "Number of pods")
	flags.Int32Var(&t.MinPods, "min", 0, "Fewest pods on which the run goes on; needs --max")
	flags.Int32Var(&t.MaxPods, "max", 0, "Most pods that the run takes in; needs --min")
	flags.Int64Var(&t.GPUs, "gpus", 0, "NVIDIA GPUs in each pod; torchrun starts a process for each")
	flags.StringVar(&c.cpu, "cpu", "", "CPU that each pod requests")
	flags.StringVar(&c.memory, "memory", "", "Memory that each pod requests")
	flags.StringArrayVarP(&c.env, "env", "e", nil, "NAME=VALUE for each pod; may be repeated")
	flags.StringVar(&t.Queue, "queue", "", "The Kueue LocalQueue to wait in")
	flags.Int32Var(&t.MaxRestarts, "max-restarts", 3, "How often all pods start again after a failure")
	for _, name := range []string{"image", "pods", "min", "max", "gpus", "cpu", "memory", "env", "queue", "max-restarts"} {
		cli.CompleteValues(cmd, name)
	}
	return c.addFlags(cmd)
}

func (c *createCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.checkFlags(cmd); err != nil {
		return err
	}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, c.training.Command = args[:dash], args[dash:]
	}
	switch {
	case len(args) == 0:
		return cli.Usagef("missing a name for the JobSet")
	case len(args) > 1:
		return cli.Usagef("unexpected argument %q; put the command after --", args[1])
	case c.training.Image == "":
		return cli.Usagef("missing --image")
	}
	c.training.Name, c.training.Namespace = args[0], c.app.Namespace()
	if err := c.parseValues(); err != nil {
		return err
	}
	manifest, err := c.training.Manifest()
	if err != nil {
		return cli.Usagef("%s", err)
	}
	if c.opts.DryRun == client.DryRunNone || c.output.Human() || c.output.Format() == "name" {
		return c.submit(cmd.Context(), []client.Manifest{manifest})
	}
	return c.printManifest(cmd.Context(), manifest)
}

func (c *createCommand) parseValues() error {
	t := &c.training
	pods, err := strconv.ParseUint(c.pods, 10, 31)
	if err != nil {
		return cli.Usagef("--pods takes a number, not %q", c.pods)
	}
	t.Pods = int32(pods)
	for name, value := range map[corev1.ResourceName]string{corev1.ResourceCPU: c.cpu, corev1.ResourceMemory: c.memory} {
		if value == "" {
			continue
		}
		amount, err := resource.ParseQuantity(value)
		if err != nil || amount.Sign() < 0 {
			return cli.Usagef("--%s %q is no amount, such as 2, 500m or 16Gi", name, value)
		}
		if t.Requests == nil {
			t.Requests = corev1.ResourceList{}
		}
		t.Requests[name] = amount
	}
	for _, setting := range c.env {
		name, value, found := strings.Cut(setting, "=")
		if !found || name == "" {
			return cli.Usagef("--env takes NAME=VALUE")
		}
		t.Env = append(t.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return nil
}

// printManifest gives a dry run's output as kubectl does: the object, ready for "submit -f".
func (c *createCommand) printManifest(ctx context.Context, manifest client.Manifest) error {
	if c.opts.DryRun == client.DryRunServer {
		connection, err := c.app.Client()
		if err != nil {
			return err
		}
		results, err := jobset.Submit(ctx, connection, []client.Manifest{manifest}, c.opts)
		if err != nil {
			return err
		}
		for _, warning := range results[0].Warnings {
			c.app.Warnf("%s", warning)
		}
	}
	return cli.View[*unstructured.Unstructured]{}.PrintOne(c.output, manifest.Object)
}
