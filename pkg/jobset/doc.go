// Package jobset holds the operations on JobSets (jobset.x-k8s.io/v1alpha2). Each reads with
// package model, decides with package plan, and waits with package follow.
//
// Every operation that changes a JobSet can wait until its Jobs and pods show the change,
// because the JobSet's own status cannot. [Scale] also changes the number of Jobs, which the
// JobSet API forbids, by replacing the object underneath the Jobs that keep running.
package jobset
