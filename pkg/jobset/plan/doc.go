// Package plan decides what a change to a JobSet would do, and whether it is safe. It sends no request,
// so a dry run and a real run make the same plan.
package plan
