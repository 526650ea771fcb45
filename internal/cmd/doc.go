// Package cmd has no code of its own. Its tests hold the three plugins beneath
// it to one standard of help, and keep the command reference in step with them.
package cmd
