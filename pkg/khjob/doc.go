// Package khjob runs Kuberhealthy checks once and judges their results.
//
// A run is a KuberhealthyJob on Kuberhealthy 2, a one-off HealthCheck on Kuberhealthy 3, and a
// plain Job where there is no operator. Start with Connect. Every operation that returns a CheckRun
// reaches its verdict by the same rules, and Passed always rests on a report from that very run.
package khjob
