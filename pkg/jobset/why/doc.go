// Package why explains a JobSet: its first failure, or whatever else keeps it from running.
package why
