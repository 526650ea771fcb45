package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Entry is the diagnosis of one object of any kind.
type Entry struct {
	Kind, Namespace, Name string
	// Node and Owner, as "Deployment/web", are set for a pod.
	Node, Owner string
	// Details follow the namespace in the heading, such as "1/3 pods ready".
	Details  []string
	Verdict  diagnosis.Verdict
	Findings []diagnosis.Finding
	Missing  diagnosis.Gaps
}

// PodEntries turns the diagnoses of pods into entries.
func PodEntries(pods ...lifecycle.PodDiagnosis) []Entry {
	entries := make([]Entry, len(pods))
	for i, d := range pods {
		entries[i] = Entry{
			Kind: "Pod", Namespace: d.Metadata.Namespace, Name: d.Metadata.Name, Node: d.Node, Owner: d.Owner,
			Verdict: d.Verdict, Findings: d.Findings, Missing: d.Missing,
		}
	}
	return entries
}

func (e Entry) subject() string { return strings.ToLower(e.Kind) + "/" + e.Name }

func (e Entry) details() []string {
	var details []string
	if e.Namespace != "" {
		details = append(details, "namespace "+e.Namespace)
	}
	if e.Node != "" {
		details = append(details, "node "+e.Node)
	}
	if e.Owner != "" {
		details = append(details, e.Owner)
	}
	return append(details, e.Details...)
}

// root is that of the first finding that has one, or nil.
func (e Entry) root() *diagnosis.Root {
	for _, f := range e.Findings {
		if f.Root != nil {
			return f.Root
		}
	}
	return nil
}

// takeCommonGaps returns the evidence that is missing for every entry, and the entries without it.
func takeCommonGaps(entries []Entry) (diagnosis.Gaps, []Entry) {
	if len(entries) < 2 {
		return nil, entries
	}
	common := slices.Clone(entries[0].Missing)
	for _, e := range entries[1:] {
		common = slices.DeleteFunc(common, func(gap diagnosis.Gap) bool { return !slices.Contains(e.Missing, gap) })
	}
	if len(common) == 0 {
		return nil, entries
	}
	isCommon := func(gap diagnosis.Gap) bool { return slices.Contains(common, gap) }
	entries = slices.Clone(entries)
	for i, e := range entries {
		entries[i].Missing = slices.DeleteFunc(slices.Clone(e.Missing), isCommon)
	}
	return common, entries
}

func compareEvidence(a, b Entry) int {
	amount := func(e Entry) int {
		n := len(e.Missing)
		for _, f := range e.Findings {
			n += len(f.Evidence)
		}
		return n
	}
	return cmp.Compare(amount(a), amount(b))
}
