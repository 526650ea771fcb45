package replace

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// A record of version 1 lies open in its ConfigMap, where anyone who writes those may have put it.
// It is believed as far as the Jobs that the old JobSet left bear it out.

// unprovenTemplate names a replicated job for which no Job shows that its pods are what they were.
func unprovenTemplate(rec *model.Record, jobs []*batchv1.Job) string {
	for _, rjob := range rec.Old.ReplicatedJobs() {
		proven := slices.ContainsFunc(jobs, func(job *batchv1.Job) bool {
			return job.Labels[model.LabelReplicatedJob] == rjob.Name && model.JobPods(job) == rjob.PodCount() && madeFrom(rjob, job)
		})
		if !proven {
			return fmt.Sprintf("no Job is left that runs what it says %s runs (%s)", rjob.Name, text.Few(images(rjob)))
		}
	}
	return ""
}

func images(rjob *model.ReplicatedJob) (names []string) {
	for _, container := range rjob.Containers() {
		names = append(names, container.Image)
	}
	return names
}

// madeFrom allows for what the server and the controller have filled in on the Job, but for
// nothing added to the template, nor for any part of its commands and rights left out.
func madeFrom(rjob *model.ReplicatedJob, job *batchv1.Job) bool {
	template, made := &rjob.Template.Spec.Template, &job.Spec.Template
	said, saidErr := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	found, foundErr := runtime.DefaultUnstructuredConverter.ToUnstructured(made)
	return saidErr == nil && foundErr == nil && equality.Semantic.DeepDerivative(said, found) &&
		equality.Semantic.DeepEqual(settingsOf(&template.Spec), settingsOf(&made.Spec))
}

// podSettings are the fields that change a pod by their absence.
type podSettings struct {
	Account    string
	MountToken *bool
	Runtime    *string
	Security   corev1.PodSecurityContext
	Containers []containerSettings
}

type containerSettings struct {
	Command, Args []string
	Env           []string
	Mounts        []corev1.VolumeMount
	Security      *corev1.SecurityContext
}

func settingsOf(pod *corev1.PodSpec) podSettings {
	c := podSettings{
		Account: cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), MountToken: pod.AutomountServiceAccountToken,
		Runtime: pod.RuntimeClassName, Security: ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}),
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		one := containerSettings{
			Command: container.Command, Args: container.Args, Mounts: container.VolumeMounts, Security: container.SecurityContext,
		}
		for _, env := range container.Env {
			one.Env = append(one.Env, env.Name+"="+env.Value)
		}
		c.Containers = append(c.Containers, one)
	}
	return c
}

// unprovenDependent names something that the record would tie to the JobSet, and so have deleted
// with it, although the controller cannot have made it. Its writer could delete a ConfigMap anyway.
func unprovenDependent(rec *model.Record, js *model.JobSet) string {
	own := sets.New("services/" + cmp.Or(js.Spec.Network.Subdomain, js.Name))
	for _, claim := range js.Claims() {
		own.Insert("persistentvolumeclaims/" + claim)
	}
	for _, d := range rec.Dependents {
		name := d.Resource + "/" + d.Name
		if d.APIVersion != "" || d.Resource != "configmaps" && !own.Has(name) {
			return "nothing shows that the JobSet owned " + name
		}
	}
	return ""
}

// unprovenClaim names a claim that the record's JobSet would have the controller create.
func unprovenClaim(js *model.JobSet, jobs []*batchv1.Job) string {
	mounted := sets.New[string]()
	for _, job := range jobs {
		for _, volume := range job.Spec.Template.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				mounted.Insert(volume.PersistentVolumeClaim.ClaimName)
			}
		}
	}
	for _, claim := range js.Claims() {
		if !mounted.Has(claim) {
			return "no Job is left that mounts its claim " + claim
		}
	}
	return ""
}

// replacesSealed finds a record that was put in the place of a sealed one.
func replacesSealed(jobs []*batchv1.Job) string {
	if slices.ContainsFunc(jobs, func(job *batchv1.Job) bool { return job.Annotations[annotationKey] != "" }) {
		return "its Jobs hold the key of another record"
	}
	return ""
}
