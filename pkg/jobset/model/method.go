package model

// Method is how a change is made.
type Method string

const (
	// MethodNone means that the JobSet is already as asked.
	MethodNone Method = "None"
	// MethodInPlace edits the JobSet.
	MethodInPlace Method = "InPlace"
	// MethodReplace replaces the JobSet and hands its Jobs to the new one.
	MethodReplace Method = "Replace"
	// MethodRecreate replaces the JobSet and starts every Job again.
	MethodRecreate Method = "Recreate"
	// MethodDelete deletes the JobSet with all that it owns.
	MethodDelete Method = "Delete"
)

// Strategy says what may happen to running Jobs when a size changes.
type Strategy string

const (
	// KeepRunning leaves alone every pod that the new size has a place for. It is the default.
	KeepRunning Strategy = "keep-running"
	// Recreate starts every Job again.
	Recreate Strategy = "recreate"
)
