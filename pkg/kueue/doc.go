// Package kueue reads how an object stands with Kueue: its Workloads, whether they will be admitted
// and why not ([Explain]), and how much quota there is for it ([Queues.Fit]). Only the functions
// that take a client touch the cluster.
package kueue
