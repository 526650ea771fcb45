// Package history pieces together the attempts of a JobSet's run. A restart deletes the Jobs and
// pods of an attempt, so all but the last are known from events, or from what someone recorded.
package history
