// Package logs reads and follows the logs of all pods of a JobSet.
package logs
