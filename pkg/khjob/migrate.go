package khjob

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/kinds"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Migration is a manifest in its v3 form.
type Migration struct {
	Object *unstructured.Unstructured
	// Notes say how it will behave differently on v3.
	Notes []string
}

// Migrate turns a KuberhealthyJob or KuberhealthyCheck into a HealthCheck. Objects of other API
// groups come back as they are, so that a file with a check and its RBAC stays whole.
func Migrate(manifest client.Manifest) (*Migration, error) {
	kind := manifest.Object.GetKind()
	if err := kinds.Check(manifest.Object.GetAPIVersion(), kind); err != nil {
		return nil, fmt.Errorf("%s: %w", manifest.Source, err)
	}
	// The kind is looked at too, so that a check with a mistyped group is refused and not passed on.
	if manifest.Object.GroupVersionKind().Group != v2Version.Group && kind != jobKind && kind != checkKind {
		return &Migration{Object: manifest.Object}, nil
	}
	check, err := ParseCheck(manifest)
	if err != nil {
		return nil, err
	}
	if err := check.validate(V3); err != nil {
		return nil, err
	}
	// The mark would let reap delete a HealthCheck that its author means to keep.
	delete(check.Labels, RunLabel)
	delete(check.PodLabels, RunLabel)

	migration := &Migration{}
	if migration.Object, err = check.healthCheckObject(); err != nil {
		return nil, check.problem(err)
	}
	if manifest.Object.GetName() == "" {
		migration.Object.SetName("")
		migration.Object.SetGenerateName(manifest.Object.GetGenerateName())
	}
	if kind == jobKind {
		migration.Notes = append(migration.Notes, fmt.Sprintf(
			"%s: v3 has no one-off jobs: once applied, it repeats every %s; kubectl khjob run -f runs it once",
			check.Name, text.Duration(check.Timeout+repeatDelay)))
	}
	return migration, nil
}
