module example.com/process-provider

go 1.26.0

require (
	github.com/kubectl-trio/kubectl-trio v0.0.0
	k8s.io/api v0.37.2
	k8s.io/apimachinery v0.37.2
)

// In a copy of your own, drop this line and go.work, require a release, and run go mod tidy.
replace github.com/kubectl-trio/kubectl-trio => ../..
