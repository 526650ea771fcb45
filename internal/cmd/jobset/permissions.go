package jobset

import (
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

const jobSets = "jobsets.jobset.x-k8s.io"

// The permissions of the commands that change a JobSet.
var (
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

// The permissions without which a JobSet is shown, explained or followed in part.
var (
	inspectUses = []cli.Permission{
		{Verbs: "list", Resources: "jobs.batch pods events"},
		{Verbs: "get", Resources: "configmaps", For: "seeing an unfinished replacement"},
		{Verbs: "list", Resources: "workloads.kueue.x-k8s.io", For: "why Kueue holds it"},
		{Verbs: "get", Resources: "localqueues.kueue.x-k8s.io workloadpriorityclasses.kueue.x-k8s.io"},
		{
			Verbs: "get list", Resources: "clusterqueues.kueue.x-k8s.io cohorts.kueue.x-k8s.io resourceflavors.kueue.x-k8s.io",
			For: "the figures of a queue's quota",
		},
	}
	whyUses = slices.Concat(inspectUses, []cli.Permission{
		{Verbs: "get", Resources: "pods/log nodes", For: `explaining a pod, with the rest that "kubectl vk pod why" uses`},
	})
	followUses = slices.Concat(whyUses, []cli.Permission{
		{Verbs: "watch", Resources: "jobs.batch pods", For: "progress and the logs of failing pods; waiting for ready needs the Jobs"},
	})
)
