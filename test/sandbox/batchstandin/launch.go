package batchstandin

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/kballard/go-shellquote"
)

// launch is the process that `docker create` would make of a task, given an image with no entrypoint.
type launch struct {
	argv []string
	dir  string
}

// parseLaunch splits words as a POSIX shell does, and expands nothing.
func parseLaunch(spec TaskSpec) (launch, error) {
	argv, err := shellquote.Split(*spec.CommandLine)
	if err != nil {
		return launch{}, fmt.Errorf("commandLine: %w", err)
	}
	if spec.ContainerSettings == nil {
		return launch{argv: argv}, nil
	}
	options, err := shellquote.Split(spec.ContainerSettings.ContainerRunOptions)
	if err != nil {
		return launch{}, fmt.Errorf("containerRunOptions: %w", err)
	}
	docker := flag.NewFlagSet("docker create", flag.ContinueOnError)
	docker.SetOutput(io.Discard)
	entrypoint, dir := docker.String("entrypoint", "", ""), docker.String("workdir", "", "")
	for _, name := range []string{"rm", "read-only"} {
		docker.Bool(name, false, "")
	}
	for _, name := range []string{"cpus", "memory", "hostname", "user", "group-add", "cap-drop", "security-opt"} {
		docker.String(name, "", "")
	}
	if err := docker.Parse(options); err != nil {
		return launch{}, fmt.Errorf("containerRunOptions: %w", err)
	}
	if docker.NArg() > 0 {
		return launch{}, errors.New("containerRunOptions holds a word that is not an option")
	}
	if *entrypoint != "" {
		argv = append([]string{*entrypoint}, argv...)
	}
	return launch{argv: argv, dir: *dir}, nil
}
