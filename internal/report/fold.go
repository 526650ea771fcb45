package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// group is one object, or the pods of one owner that have the same causes.
type group []Entry

// example is the member with the most to show, such as the pod whose log was read.
func (g group) example() Entry { return slices.MaxFunc(g, compareEvidence) }

func (g group) heading() (subject string, details []string) {
	if len(g) == 1 {
		return g[0].subject(), g[0].details()
	}
	return fmt.Sprintf("%d pods of %s", len(g), g[0].Owner), []string{"namespace " + g[0].Namespace}
}

// names puts the example first.
func (g group) names() []string {
	example := g.example()
	names := []string{example.Name + " (shown)"}
	for _, e := range g {
		if e.Name != example.Name {
			names = append(names, e.Name)
		}
	}
	return names
}

// incident is one thing to mend: a group, and the groups that are unwell because of it.
type incident struct {
	cause   group
	victims []group
	// inferred is set if the cause is known only from the findings of its victims.
	inferred bool
}

func (in incident) verdict() diagnosis.Verdict {
	verdict := in.cause[0].Verdict
	for _, g := range in.victims {
		verdict = verdict.Worse(g[0].Verdict)
	}
	return verdict
}

func (in incident) size() int {
	n := 0
	if !in.inferred {
		n = len(in.cause)
	}
	for _, g := range in.victims {
		n += len(g)
	}
	return n
}

// victimCount is "12 pods", or "12 pods and 1 other object".
func (in incident) victimCount() string {
	pods, others := 0, 0
	for _, g := range in.victims {
		if g[0].Kind == "Pod" {
			pods += len(g)
		} else {
			others += len(g)
		}
	}
	switch {
	case others == 0:
		return text.Count(pods, "pod")
	case pods == 0:
		return text.Count(others, "object")
	}
	return text.Count(pods, "pod") + " and " + text.Count(others, "other object")
}

type objectKey struct{ kind, namespace, name string }

func rootKey(e Entry) objectKey {
	if root := e.root(); root != nil {
		return objectKey{root.Kind, root.Namespace, root.Name}
	}
	return objectKey{}
}

// fold returns the incidents, the worst and largest first.
func fold(entries []Entry) []incident {
	var (
		incidents []incident
		roots     []objectKey
		holding   = map[objectKey]int{} // the incident whose cause an object belongs to
		victims   = map[objectKey][]group{}
	)
	for _, g := range byOwner(entries) {
		root := rootKey(g[0])
		if root != (objectKey{}) && root != (objectKey{g[0].Kind, g[0].Namespace, g[0].Name}) {
			if victims[root] == nil {
				roots = append(roots, root)
			}
			victims[root] = append(victims[root], g)
			continue
		}
		for _, e := range g {
			holding[objectKey{e.Kind, e.Namespace, e.Name}] = len(incidents)
		}
		incidents = append(incidents, incident{cause: g})
	}
	for _, root := range roots {
		groups := victims[root]
		slices.SortStableFunc(groups, func(a, b group) int { return len(b) - len(a) })
		i, listed := holding[root]
		switch {
		case listed:
			incidents[i].victims = append(incidents[i].victims, groups...)
		case len(groups) == 1:
			incidents = append(incidents, incident{cause: groups[0]})
		default:
			incidents = append(incidents, incident{cause: group{rootEntry(groups[0][0])}, victims: groups, inferred: true})
		}
	}
	slices.SortStableFunc(incidents, func(a, b incident) int { return cmp.Or(b.verdict().Compare(a.verdict()), b.size()-a.size()) })
	return incidents
}

func rootEntry(victim Entry) Entry {
	root := victim.root()
	return Entry{
		Kind: root.Kind, Namespace: root.Namespace, Name: root.Name, Verdict: victim.Verdict,
		Findings: diagnosis.Finding{Cause: root.Cause, Summary: root.Summary}.Alone(),
	}
}

func byOwner(entries []Entry) []group {
	type groupKey struct {
		namespace, owner, causes string
		verdict                  diagnosis.Verdict
		root                     objectKey
	}
	var groups []group
	index := map[groupKey]int{}
	for _, e := range entries {
		var causes []string
		for _, f := range e.Findings {
			causes = append(causes, string(f.Cause), f.Container)
		}
		key := groupKey{e.Namespace, e.Owner, strings.Join(causes, "\x00"), e.Verdict, rootKey(e)}
		i, seen := index[key]
		if seen && e.Owner != "" && e.Kind == "Pod" {
			groups[i] = append(groups[i], e)
			continue
		}
		index[key] = len(groups)
		groups = append(groups, group{e})
	}
	return groups
}
