// Package replace swaps a JobSet for a new one underneath its running Jobs. Any process can finish
// a replacement that another left, since each step reads its progress from the cluster.
package replace
