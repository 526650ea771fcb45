package khjob

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

func newMigrateCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate -f FILE",
		Short: "Print v2 khjobs and khchecks as v3 HealthChecks",
		Long: `
			Print Kuberhealthy v2 khjobs and khchecks as v3 HealthChecks. Other objects in the input,
			such as a check's ServiceAccount, are printed unchanged. It needs no cluster.

			Checker pods have other labels on v3: "healthcheck" takes the place of
			"kuberhealthy-check-name", and "app: kuberhealthy-check" is gone. Update any
			NetworkPolicy that selects them.`,
		Example: `
			kubectl khjob migrate -f checks/ > healthchecks.yaml

			# Convert what is in the cluster
			kubectl get khchecks -A -o yaml | kubectl khjob migrate -f -`,
		Args:              cli.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	files, output := app.AddFiles(cmd, "A file or directory of manifests, or - for standard input"), app.AddOutput(cmd)

	cmd.RunE = func(*cobra.Command, []string) error {
		if len(files.Paths) == 0 {
			return cli.Usagef("missing -f FILE")
		}
		manifests, err := client.ReadManifests(*files)
		if err != nil {
			return err
		}
		var objects []*unstructured.Unstructured
		converted := false
		for _, manifest := range manifests {
			migration, err := check.Migrate(manifest)
			if err != nil {
				return err
			}
			for _, note := range migration.Notes {
				app.Warnf("%s", note)
			}
			objects = append(objects, migration.Object)
			converted = converted || migration.Object != manifest.Object
		}
		if !converted {
			app.Warnf("the input holds no khjob or khcheck, so nothing was converted")
		}
		if output.Human() || output.Format() == "yaml" {
			return cli.WriteYAML(app.Out, objects)
		}
		return cli.View[*unstructured.Unstructured]{}.PrintList(output, objects)
	}
	return app.Document(cmd, cli.Reference{})
}
