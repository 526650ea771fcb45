// Package model reads a JobSet with its Jobs and pods, and says what state they are in.
package model
