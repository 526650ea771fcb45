package khjob

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// imageTimeout is the timeout of a check made from an image.
const imageTimeout = 5 * time.Minute

// checkSource is the flags of run that say what to run.
type checkSource struct {
	connection *connection
	cmd        *cobra.Command

	files            *client.ManifestOptions
	image, fromCheck string
	command          bool

	timeout                  time.Duration
	serviceAccount           string
	env, labels, annotations []string
}

func addCheckSource(connection *connection, cmd *cobra.Command) *checkSource {
	s := &checkSource{connection: connection, cmd: cmd}
	flags := cmd.Flags()
	s.files = connection.app.AddFiles(cmd, "A file or directory of khjobs, khchecks or HealthChecks, or - for standard input")
	flags.StringVar(&s.image, "image", "", "Run this checker `image`")
	flags.BoolVar(&s.command, "command", false, "With --image, take what follows -- as the command instead of its arguments")
	flags.StringVar(&s.fromCheck, "from-check", "", "Run a copy of this khcheck or HealthCheck")
	cli.DurationVar(cmd, &s.timeout, "run-timeout", 0, "How long the checker has to report (default: the check's own, or 5m with --image)")
	flags.StringVar(&s.serviceAccount, "service-account", "", "Run the checker pod as this ServiceAccount")
	flags.StringArrayVarP(&s.env, "env", "e", nil, "Set `NAME=VALUE` in the checker's environment; may be repeated")
	flags.StringSliceVar(&s.labels, "label", nil, "Put the label `KEY=VALUE` on the run's pod, where -l finds it; may be repeated")
	flags.StringArrayVar(&s.annotations, "annotation", nil, "Put the annotation `KEY=VALUE` on the run's pod; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("from-check", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return connection.completeChecks()(cmd, nil, typed)
	})
	return s
}

// read returns the checks that the command line describes.
func (s *checkSource) read(ctx context.Context, args []string) ([]*khjob.Check, error) {
	var containerArgs []string
	if dash := s.cmd.ArgsLenAtDash(); dash >= 0 {
		args, containerArgs = args[:dash], args[dash:]
	}
	if err := s.checkUsage(args, containerArgs); err != nil {
		return nil, err
	}
	checks, err := s.load(ctx, containerArgs)
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		if len(checks) > 1 {
			return nil, cli.Usagef("NAME can stand for one check, but the files hold %d", len(checks))
		}
		checks[0].Name = args[0]
	}
	for _, check := range checks {
		s.override(check)
	}
	return checks, nil
}

func (s *checkSource) checkUsage(args, containerArgs []string) error {
	sources := 0
	for _, given := range []bool{len(s.files.Paths) > 0, s.image != "", s.fromCheck != ""} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return cli.Usagef("give one of -f, --image and --from-check")
	case len(args) > 1:
		return cli.Usagef("unexpected argument %q; a checker's arguments follow --", args[1])
	case s.image == "" && (len(containerArgs) > 0 || s.command):
		return cli.Usagef("--command and arguments after -- go with --image")
	}
	for flag, pairs := range map[string][]string{"--env": s.env, "--label": s.labels, "--annotation": s.annotations} {
		for _, pair := range pairs {
			if strings.Index(pair, "=") < 1 {
				return cli.Usagef("%s takes NAME=VALUE, not %q", flag, pair)
			}
		}
	}
	return nil
}

func (s *checkSource) load(ctx context.Context, containerArgs []string) ([]*khjob.Check, error) {
	app := s.connection.app
	switch {
	case s.image != "":
		container := corev1.Container{Name: "main", Image: s.image, Args: containerArgs}
		if s.command {
			container.Command, container.Args = containerArgs, nil
		}
		return []*khjob.Check{{
			Name: nameOfImage(s.image), Namespace: app.Namespace(), Timeout: imageTimeout,
			Pod: corev1.PodSpec{Containers: []corev1.Container{container}},
		}}, nil
	case s.fromCheck != "":
		names, err := cli.Names([]string{s.fromCheck}, "khcheck", "khchecks", "khc", "kuberhealthycheck", "healthcheck", "healthchecks", "hc")
		if err != nil {
			return nil, err
		}
		cluster, err := s.connection.connect(ctx)
		if err != nil {
			return nil, err
		}
		check, err := cluster.FromCheck(ctx, app.Namespace(), names[0])
		return []*khjob.Check{check}, err
	}

	manifests, err := client.ReadManifests(*s.files)
	if err != nil {
		return nil, err
	}
	checks := make([]*khjob.Check, len(manifests))
	for i, manifest := range manifests {
		if checks[i], err = khjob.ParseCheck(manifest); err != nil {
			return nil, err
		}
		if checks[i].Namespace, err = app.NamespaceOf(manifest); err != nil {
			return nil, err
		}
	}
	return checks, nil
}

func (s *checkSource) override(check *khjob.Check) {
	if s.cmd.Flags().Changed("run-timeout") {
		check.Timeout = s.timeout
	}
	if s.serviceAccount != "" {
		check.Pod.ServiceAccountName, check.Pod.DeprecatedServiceAccount = s.serviceAccount, ""
	}
	for _, pair := range s.env {
		name, value, _ := strings.Cut(pair, "=")
		check.SetEnv(name, value)
	}
	check.PodLabels, check.PodAnnotations = withPairs(check.PodLabels, s.labels), withPairs(check.PodAnnotations, s.annotations)
}

func withPairs(base map[string]string, pairs []string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameOfImage is "http-check" for "registry:5000/team/http_check:v1@sha256:...".
func nameOfImage(image string) string {
	image, _, _ = strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(image), ":")
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), 40)], "-"), "check")
}
