package jobset

import (
	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
)

// What the reference says of the commands that change a JobSet.

const jobSets = "jobsets.jobset.x-k8s.io"

var (
	changeResults = cli.Results[follow.Result]()

	editNeeds = []cli.Permission{
		{Verbs: "get list watch patch", Resources: jobSets},
		{Verbs: "list watch", Resources: "jobs.batch"},
	}
	replaceUses = []cli.Permission{
		{Verbs: "create delete", Resources: jobSets, For: "a replacement"},
		{Verbs: "patch delete", Resources: "jobs.batch", For: "a replacement"},
		{Verbs: "get create patch delete", Resources: "configmaps", For: "the record of a replacement"},
		{
			Verbs: "list patch", Resources: "services persistentvolumeclaims configmaps secrets",
			For: "handing over what it owns, of these and any other kinds",
		},
		{Verbs: "create get", Resources: "secrets", For: "replacing a JobSet that has no Job"},
		{Verbs: "delete", Resources: "workloads.kueue.x-k8s.io", For: "replacing an unfinished JobSet under Kueue"},
	}
	queueUses = []cli.Permission{
		{Verbs: "list watch patch", Resources: "workloads.kueue.x-k8s.io", For: "stopping and starting a JobSet under Kueue"},
	}
	roomUses = []cli.Permission{
		{Verbs: "list watch", Resources: "resourcequotas", For: "the room in the namespace's quota"},
		{Verbs: "create", Resources: "pods", For: "a dry run that shows what admission adds to a pod"},
	}
)
