package check

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/kinds"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// repeatDelay gives whoever applies a migrated khjob time to read its result.
const repeatDelay = 5 * time.Minute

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
	if manifest.Object.GroupVersionKind().Group != VersionV2.Group && kind != KindJob && kind != KindCheck {
		return &Migration{Object: manifest.Object}, nil
	}
	check, err := Parse(manifest)
	if err != nil {
		return nil, err
	}
	if err := check.Validate(); err != nil {
		return nil, err
	}
	// The mark would let reap delete a HealthCheck that its author means to keep.
	delete(check.Labels, RunLabel)
	delete(check.PodLabels, RunLabel)

	migration := &Migration{}
	for _, note := range check.Notes {
		migration.Notes = append(migration.Notes, check.Name+": "+note)
	}
	interval := cmp.Or(check.Interval, check.Timeout+repeatDelay)
	if migration.Object, err = check.HealthCheck(interval); err != nil {
		return nil, check.Problem(err)
	}
	if manifest.Object.GetName() == "" {
		migration.Object.SetName("")
		migration.Object.SetGenerateName(manifest.Object.GetGenerateName())
	}
	if kind == KindJob {
		migration.Notes = append(migration.Notes, fmt.Sprintf(
			"%s: v3 has no one-off jobs: once applied, it repeats every %s; kubectl khjob run -f runs it once",
			check.Name, text.Duration(interval)))
	}
	return migration, nil
}
