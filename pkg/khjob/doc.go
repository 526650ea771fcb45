// Package khjob runs Kuberhealthy checks once, judges their results and removes finished runs.
//
// A run is a KuberhealthyJob on Kuberhealthy 2 and a one-off HealthCheck on Kuberhealthy 3.
// Start with Connect. Every operation that returns a CheckRun reaches its verdict by the same
// rules, and Passed always rests on a report from that very run.
package khjob
