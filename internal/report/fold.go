package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Pods prints one entry for each group of pods with one owner and the same causes: the worst and
// largest groups first. Evidence that is missing for every pod is said once, at the end.
func Pods(w io.Writer, pods []lifecycle.PodDiagnosis, opts Options) error {
	if len(pods) == 1 {
		return Pod(w, pods[0], opts)
	}
	var common diagnosis.Gaps
	for i, d := range pods {
		if i == 0 {
			common = slices.Clone(d.Missing)
		}
		common = slices.DeleteFunc(common, func(what diagnosis.Gap) bool { return !slices.Contains(d.Missing, what) })
	}
	for i, group := range fold(pods) {
		if i > 0 {
			if _, err := fmt.Fprintln(w); err != nil {
				return err
			}
		}
		// The pod whose log was read has the most to show.
		example := slices.MaxFunc(group, func(a, b lifecycle.PodDiagnosis) int { return evidenceCount(a) - evidenceCount(b) })
		example.Missing = slices.DeleteFunc(slices.Clone(example.Missing), func(what diagnosis.Gap) bool { return slices.Contains(common, what) })
		if err := printGroup(w, group, example, opts); err != nil {
			return err
		}
	}
	return Missing(w, common, opts)
}

func printGroup(w io.Writer, group []lifecycle.PodDiagnosis, example lifecycle.PodDiagnosis, opts Options) error {
	if len(group) == 1 {
		return Pod(w, example, opts)
	}
	const namesShown = 3
	names := []string{example.Metadata.Name + " (shown)"}
	for _, d := range group {
		if d.Metadata != example.Metadata && (opts.Wide || len(names) < namesShown) {
			names = append(names, d.Metadata.Name)
		}
	}
	list := strings.Join(names, ", ")
	if rest := len(group) - len(names); rest > 0 {
		list += fmt.Sprintf(" and %d more", rest)
	}
	err := cmp.Or(
		Heading(w, fmt.Sprintf("%d pods of %s", len(group), example.Owner), example.Verdict, []string{"namespace " + example.Metadata.Namespace}, opts),
		Findings(w, example.Findings, opts.Indented()),
	)
	_, listErr := io.WriteString(w, opts.Indented().row("pods", text.Line(list)))
	return cmp.Or(err, listErr, Missing(w, example.Missing, opts.Indented()))
}

func fold(pods []lifecycle.PodDiagnosis) [][]lifecycle.PodDiagnosis {
	var groups [][]lifecycle.PodDiagnosis
	index := map[string]int{}
	for _, d := range pods {
		key := []string{d.Metadata.Namespace, d.Owner, string(d.Verdict)}
		for _, f := range d.Findings {
			key = append(key, string(f.Cause), f.Container)
		}
		if i, ok := index[strings.Join(key, "\x00")]; ok && d.Owner != "" {
			groups[i] = append(groups[i], d)
		} else {
			index[strings.Join(key, "\x00")], groups = len(groups), append(groups, []lifecycle.PodDiagnosis{d})
		}
	}
	slices.SortStableFunc(groups, func(a, b []lifecycle.PodDiagnosis) int {
		switch first, second := a[0].Verdict, b[0].Verdict; {
		case first == second:
			return len(b) - len(a)
		case first.Worse(second) == first:
			return -1
		}
		return 1
	})
	return groups
}

func evidenceCount(d lifecycle.PodDiagnosis) int {
	n := len(d.Missing)
	for _, f := range d.Findings {
		n += len(f.Evidence)
	}
	return n
}
