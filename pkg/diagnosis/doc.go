// Package diagnosis is the vocabulary in which every domain explains an outcome: a [Verdict], the
// [Finding]s behind it, each with its [Cause], evidence and suggested [Command]s, and the [Gaps]
// in what could be read.
package diagnosis
