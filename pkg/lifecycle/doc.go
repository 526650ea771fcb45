// Package lifecycle explains pods and the objects that stand for them: why one is not well, and
// where its time went.
//
// [Diagnose], [DiagnoseWorkload], [BuildTimeline] and [MeasureLatency] are pure functions of a
// [Snapshot] and a clock. Package collect gets a snapshot from a cluster, and package files from
// files. Packages wait and record follow objects over time.
package lifecycle
