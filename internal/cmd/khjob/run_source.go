package khjob

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// imageTimeout is the timeout of a check made from an image.
const imageTimeout = 5 * time.Minute

// checkSource is the flags of run that say what to run.
type checkSource struct {
	connection *connection
	cmd        *cobra.Command

	files     *client.ManifestOptions
	image     string
	command   bool
	installed *installedChecks

	timeout                  time.Duration
	serviceAccount           string
	env, labels, annotations []string

	// support is what read found in the files beside the checks.
	support []client.Manifest
}

func addCheckSource(connection *connection, cmd *cobra.Command) *checkSource {
	s := &checkSource{connection: connection, cmd: cmd, installed: addInstalledChecks(connection, cmd)}
	flags := cmd.Flags()
	s.files = connection.app.AddFiles(cmd, "A file or directory of khjobs, khchecks or HealthChecks, or - for standard input")
	flags.StringVar(&s.image, "image", "", "Run this checker `image`")
	flags.BoolVar(&s.command, "command", false, "With --image, take what follows -- as the command instead of its arguments")
	cli.DurationVar(cmd, &s.timeout, "run-timeout", 0, "How long the checker has to report (default: the check's own, or 5m with --image)")
	flags.StringVar(&s.serviceAccount, "service-account", "", "Run the checker pod as this ServiceAccount")
	flags.StringArrayVarP(&s.env, "env", "e", nil, "Set `NAME=VALUE` in the checker's environment; may be repeated")
	flags.StringSliceVar(&s.labels, "label", nil, "Put the label `KEY=VALUE` on the run's pod, where -l finds it; may be repeated")
	flags.StringArrayVar(&s.annotations, "annotation", nil, "Put the annotation `KEY=VALUE` on the run's pod; may be repeated")
	return s
}

// single reports whether the command line can only ever mean one check.
func (s *checkSource) single() bool { return s.image != "" || s.installed.single() }

// read returns the checks that the command line describes.
func (s *checkSource) read(ctx context.Context, args []string) ([]*check.Check, error) {
	var containerArgs []string
	if dash := s.cmd.ArgsLenAtDash(); dash >= 0 {
		args, containerArgs = args[:dash], args[dash:]
	}
	args, err := s.installed.take(args)
	if err != nil {
		return nil, err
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
			return nil, cli.Usagef("NAME can stand for one check, but there are %d", len(checks))
		}
		checks[0].Name = args[0]
	}
	for _, c := range checks {
		s.override(c)
	}
	return checks, nil
}

func (s *checkSource) checkUsage(args, containerArgs []string) error {
	sources := 0
	for _, given := range []bool{len(s.files.Paths) > 0, s.image != "", s.installed.given()} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return cli.Usagef("give one of -f, --image and --from-check (with names, -l or --all)")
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

func (s *checkSource) load(ctx context.Context, containerArgs []string) ([]*check.Check, error) {
	switch {
	case s.installed.given():
		return s.installed.copies(ctx)
	case s.image == "":
		return s.loadFiles()
	}
	container := corev1.Container{Name: "main", Image: s.image, Args: containerArgs}
	if s.command {
		container.Command, container.Args = containerArgs, nil
	}
	return []*check.Check{{
		Name: nameOfImage(s.image), Namespace: s.connection.app.Namespace(), Timeout: imageTimeout,
		Pod: corev1.PodSpec{Containers: []corev1.Container{container}},
	}}, nil
}

func (s *checkSource) loadFiles() ([]*check.Check, error) {
	manifests, err := client.ReadManifests(*s.files)
	if err != nil {
		return nil, err
	}
	var checks []*check.Check
	for _, manifest := range manifests {
		if !check.Holds(manifest) {
			s.support = append(s.support, manifest)
			continue
		}
		parsed, err := check.Parse(manifest)
		if err != nil {
			return nil, err
		}
		if parsed.Namespace, err = s.connection.app.NamespaceOf(manifest); err != nil {
			return nil, err
		}
		for _, note := range parsed.Notes {
			s.connection.app.Warnf("%s: %s", parsed.Source, note)
		}
		checks = append(checks, parsed)
	}
	if len(checks) == 0 {
		// This says what the first object is, and what a check would be.
		_, err = check.Parse(manifests[0])
	}
	return checks, err
}

func (s *checkSource) override(c *check.Check) {
	if s.cmd.Flags().Changed("run-timeout") {
		c.Timeout = s.timeout
	}
	if s.serviceAccount != "" {
		c.Pod.ServiceAccountName, c.Pod.DeprecatedServiceAccount = s.serviceAccount, ""
	}
	for _, pair := range s.env {
		name, value, _ := strings.Cut(pair, "=")
		c.SetEnv(name, value)
	}
	c.PodLabels, c.PodAnnotations = withPairs(c.PodLabels, s.labels), withPairs(c.PodAnnotations, s.annotations)
}

func withPairs(base map[string]string, pairs []string) map[string]string {
	all := labels.Merge(base, nil)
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
