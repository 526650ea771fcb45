//go:build shared

package e2e

// With this tag, the khjob tests run against Kuberhealthy's own CRDs.
func init() { khjobUpstreamCRDs = "../../../shared/upstream/kuberhealthy" }
