package scene

import (
	"cmp"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Live makes the store hold all objects of the kinds, as it does after a collector has listed them.
func (s *Scene) Live(kinds ...schema.GroupKind) *Scene {
	for _, kind := range kinds {
		s.Snapshot.SetListed(evidence.Query{Kind: kind})
	}
	return s
}

// AddPod adds another pod with the label app=APP, and returns the scene that shapes it.
func (s *Scene) AddPod(name, app string) *Scene {
	other := New(s.T).Named(name)
	other.Pod.Labels = map[string]string{"app": app}
	s.Add(other.Pod)
	return other
}

// Crashing adds a pod that is in a crash loop with the log.
func (s *Scene) Crashing(name, app, log string) *Scene {
	s.Snapshot.AddLog(evidence.Log{Namespace: s.Pod.Namespace, Pod: name, Container: "main", Previous: true, Text: log})
	return s.AddPod(name, app).Looping("Error", 1)
}

// AddService adds one that selects the pods with app=NAME, on port 80, unless spec says otherwise.
func (s *Scene) AddService(name, spec string) *Scene {
	spec = cmp.Or(spec, "selector: {app: "+name+"}, ports: [{port: 80}]")
	return s.AddYAML(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: shop}, spec: {%s}}", name, spec))
}

// ObjectCase is an object named "x", and what is to be said of it.
type ObjectCase struct {
	Name string
	// Causes and Fact are those of [ExpectFindings], and Root that of [RootOf].
	Causes, Fact, Root string
	// Verdict defaults to that of the first cause.
	Verdict diagnosis.Verdict
	Build   func(*Scene)
}

// RunObjectCases runs each case as a subtest.
func RunObjectCases(t *testing.T, kind schema.GroupKind, cases []ObjectCase) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			s := New(t)
			c.Build(s)
			d, err := lifecycle.DiagnoseWorkload(evidence.Key{Kind: kind, Namespace: "shop", Name: "x"}, &s.Snapshot, At(s.Now))
			if err != nil {
				t.Fatal(err)
			}
			ExpectFindings(t, d.Findings, c.Causes, c.Fact)
			if want := cmp.Or(c.Verdict, d.Findings[0].Cause.Verdict()); d.Verdict != want || RootOf(d.Findings) != c.Root {
				t.Errorf("got %s with root %q, want %s with root %q", d.Verdict, RootOf(d.Findings), want, c.Root)
			}
		})
	}
}

// ReservationYAML is a Koordinator Reservation.
func ReservationYAML(name, spec, status string) string {
	return fmt.Sprintf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation,
metadata: {name: %s, labels: {pool: a}, creationTimestamp: "2026-03-01T11:00:00Z"}, spec: {%s}, status: {%s}}`, name, spec, status)
}
