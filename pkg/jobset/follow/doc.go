// Package follow watches JobSets, through restarts and replacements, until each has an outcome.
package follow
