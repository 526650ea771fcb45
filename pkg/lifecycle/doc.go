// Package lifecycle explains pods: why one is not well, and where its time went.
//
// The decisions are pure functions of a [Snapshot] and a clock: [Diagnose], [DiagnoseWorkload],
// [BuildTimeline] and [MeasureLatency]. A snapshot comes from a cluster ([Collect], [Survey]) or
// from files ([Load]). [Explain] collects and diagnoses in one call. [Wait], [Recorder] and [Dump]
// follow pods over time and keep the evidence.
package lifecycle
