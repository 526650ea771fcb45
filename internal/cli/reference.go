package cli

import (
	"reflect"

	"github.com/spf13/cobra"
)

// Reference is what the manual says of a command beyond its help.
type Reference struct {
	// Results are the types that -o json prints. The comments on their fields become the manual's.
	Results []reflect.Type
	// Needs are the permissions without which the command fails.
	Needs []Permission
	// Uses are the permissions without which it gives a partial answer, or that only some uses need.
	Uses []Permission
}

// Results is Reference.Results for a command that prints one type.
func Results[T any]() []reflect.Type { return []reflect.Type{reflect.TypeFor[T]()} }

// Permission is a rule of RBAC.
type Permission struct {
	// Verbs and Resources are separated by spaces: "get list", "pods pods/log jobs.batch".
	Verbs, Resources string
	// For says what depends on it, where that is not obvious.
	For string
}

// Document attaches a reference to cmd, and returns cmd.
func (a *App) Document(cmd *cobra.Command, reference Reference) *cobra.Command {
	if a.references == nil {
		a.references = map[*cobra.Command]Reference{}
	}
	a.references[cmd] = reference
	return cmd
}

// ReferenceOf returns what Document attached to cmd.
func (a *App) ReferenceOf(cmd *cobra.Command) (Reference, bool) {
	reference, ok := a.references[cmd]
	return reference, ok
}
