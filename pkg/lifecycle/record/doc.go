// Package record saves evidence for later: a dump holds one moment, and a trace every change. Both
// are redacted, and package files reads them.
package record
