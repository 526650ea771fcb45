package khjob

import (
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// The resources that the commands use.
const (
	khjobs       = "khjobs.comcast.github.io"
	khstates     = "khstates.comcast.github.io"
	khchecks     = "khchecks.comcast.github.io"
	healthChecks = "healthchecks.kuberhealthy.github.io"
	allRuns      = khjobs + " " + healthChecks + " jobs.batch"

	inUse = "whichever of v2, v3 and plain Jobs is in use"
)

var (
	checkRuns   = cli.Results[khjob.CheckRun]()
	deletedPods = cli.Permission{Verbs: "list", Resources: "events", For: "telling that a checker pod was deleted or refused"}

	diagnosing = []cli.Permission{
		{Verbs: "get", Resources: "pods/log"},
		{Verbs: "list", Resources: "nodes", For: "a pod's diagnosis, which goes deeper with the permissions of `vk pod why`"},
	}
	starting = []cli.Permission{
		{Verbs: "create get delete", Resources: allRuns, For: "starting a run; on v3, Jobs make it expire"},
		{Verbs: "get list", Resources: khchecks + " " + healthChecks, For: "--from-check"},
		{Verbs: "list", Resources: "nodes", For: "--each-node"},
		{Verbs: "get", Resources: "serviceaccounts configmaps", For: "finding the objects beside the checks; --apply-support patches them"},
	}
)

// reading is the reference of a command that judges runs.
func reading(more ...cli.Permission) cli.Reference {
	return cli.Reference{
		Results: checkRuns,
		Needs:   []cli.Permission{{Verbs: "list", Resources: allRuns + " " + khstates, For: inUse}},
		Uses:    append([]cli.Permission{{Verbs: "list", Resources: "pods " + khchecks}, deletedPods}, more...),
	}
}

// gating is the reference of a command that waits for runs.
func gating(more ...cli.Permission) cli.Reference {
	reference := reading(slices.Concat(diagnosing, []cli.Permission{
		{Verbs: "watch", Resources: "pods events " + khchecks},
		{Verbs: "delete", Resources: allRuns + " " + khstates + " pods", For: "removing runs"},
		{Verbs: "create", Resources: khjobs + " " + healthChecks, For: "probing the controller when a checker ends with no report"},
		{Verbs: "patch", Resources: healthChecks, For: "keeping a run from repeating"},
	}, more)...)
	reference.Needs[0].Verbs = "list watch"
	return reference
}
