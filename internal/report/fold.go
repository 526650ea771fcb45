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
	groups := byOwner(entries)
	holding := make(map[objectKey]int, len(entries))
	for i, g := range groups {
		for _, e := range g {
			holding[objectKey{e.Kind, e.Namespace, e.Name}] = i
		}
	}
	// A group's root may be in a group that has a root of its own. lead is the last of that chain.
	lead := func(i int) int {
		for seen := []int{i}; ; seen = append(seen, i) {
			next, listed := holding[rootKey(groups[i][0])]
			if !listed {
				return i
			}
			if start := slices.Index(seen, next); start >= 0 {
				return slices.Min(seen[start:])
			}
			i = next
		}
	}
	victims := map[int][]group{}
	for i, g := range groups {
		if first := lead(i); first != i {
			victims[first] = append(victims[first], g)
		}
	}
	var (
		incidents []incident
		unlisted  []objectKey
		sharing   = map[objectKey][]incident{}
	)
	for i, g := range groups {
		root := rootKey(g[0])
		_, listed := holding[root]
		in := incident{cause: g, victims: largestFirst(victims[i])}
		switch {
		case lead(i) != i:
		case listed || root == objectKey{}:
			incidents = append(incidents, in)
		default:
			if sharing[root] == nil {
				unlisted = append(unlisted, root)
			}
			sharing[root] = append(sharing[root], in)
		}
	}
	for _, root := range unlisted {
		incidents = append(incidents, merge(sharing[root]))
	}
	slices.SortStableFunc(incidents, func(a, b incident) int { return cmp.Or(b.verdict().Compare(a.verdict()), b.size()-a.size()) })
	return incidents
}

// merge puts incidents beneath the root that they share, which has no entry of its own.
func merge(incidents []incident) incident {
	if len(incidents) == 1 {
		return incidents[0]
	}
	var direct, indirect []group
	for _, in := range incidents {
		direct, indirect = append(direct, in.cause), append(indirect, in.victims...)
	}
	return incident{cause: group{rootEntry(direct[0][0])}, victims: append(largestFirst(direct), indirect...), inferred: true}
}

func largestFirst(groups []group) []group {
	slices.SortStableFunc(groups, func(a, b group) int { return len(b) - len(a) })
	return groups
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
		if e.Owner == "" || e.Kind != "Pod" {
			groups = append(groups, group{e})
			continue
		}
		var causes []string
		for _, f := range e.Findings {
			causes = append(causes, string(f.Cause), f.Container)
		}
		key := groupKey{e.Namespace, e.Owner, strings.Join(causes, "\x00"), e.Verdict, rootKey(e)}
		if i, seen := index[key]; seen {
			groups[i] = append(groups[i], e)
			continue
		}
		index[key] = len(groups)
		groups = append(groups, group{e})
	}
	return groups
}
