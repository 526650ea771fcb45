package khjob

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// nouns are what people call the kinds in a plan, in the order in which they are counted.
var nouns = []struct{ kind, noun string }{
	{"KuberhealthyJob", "khjob"}, {"HealthCheck", "healthcheck"}, {"KuberhealthyState", "khstate"}, {"Pod", "pod"},
}

// showPlan writes to stdout only when the plan is itself the result: in a dry run for people.
func (o *reapOptions) showPlan(plan *khjob.ReapPlan) error {
	to := o.app.Err
	if o.sweep.DryRun != client.DryRunNone && o.output.Human() {
		to = o.app.Out
	}
	if len(plan.Take) > 0 {
		err := cli.WriteTable(to, o.output, []cli.Column[*khjob.ReapItem]{
			{Header: "NAMESPACE", Hidden: !o.scope.AllNamespaces, Value: func(i *khjob.ReapItem) string { return i.Namespace }},
			{Header: "NAME", Value: func(i *khjob.ReapItem) string { return i.Name }},
			{Header: "VERDICT", Value: func(i *khjob.ReapItem) string { return cmp.Or(string(i.Verdict), "-") }},
			{Header: "DELETES", Wide: o.scope.AllNamespaces, Value: func(i *khjob.ReapItem) string {
				return strings.ReplaceAll(" "+countObjects([]*khjob.ReapItem{i}), " 1 ", " ")[1:]
			}},
			{Header: "REASON", Value: func(i *khjob.ReapItem) string { return i.Reason }},
		}, plan.Take)
		if err != nil {
			return err
		}
	}
	kept := map[string][]string{}
	for _, item := range plan.Keep {
		kept[item.Reason] = append(kept[item.Reason], item.Name)
	}
	for _, reason := range slices.Sorted(maps.Keys(kept)) {
		if o.output.Wide() {
			o.app.Infof("keeping %d, %s: %s", len(kept[reason]), reason, strings.Join(kept[reason], ", "))
		} else {
			o.app.Infof("keeping %d: %s", len(kept[reason]), reason)
		}
	}
	return nil
}

func (o *reapOptions) showOutcome(plan *khjob.ReapPlan) error {
	gone := withResult(plan.Take, khjob.Deleted)
	if o.sweep.DryRun != client.DryRunNone {
		gone = withResult(plan.Take, khjob.Planned)
	}
	view := cli.View[*khjob.ReapItem]{
		Empty: "Nothing to reap" + o.scope.Where() + ".",
		Name:  itemName,
		Text: func(w io.Writer, _ []*khjob.ReapItem) error {
			line := "deleted " + countObjects(gone)
			if skipped := len(withResult(plan.Take, khjob.Skipped)); skipped > 0 {
				line += fmt.Sprintf("; skipped %d that changed", skipped)
			}
			_, err := fmt.Fprintln(w, line+cli.DryRunSuffix(o.sweep.DryRun))
			return err
		},
	}
	if o.output.Format() == "name" {
		return view.PrintList(o.output, gone)
	}
	return view.PrintList(o.output, plan.Take)
}

// itemName names an item by the foremost of its objects.
func itemName(item *khjob.ReapItem) string {
	for _, known := range nouns {
		if i := slices.IndexFunc(item.Objects, func(o khjob.Object) bool { return o.Kind == known.kind }); i >= 0 {
			return known.noun + "/" + item.Objects[i].Name
		}
	}
	return item.Name
}

// countObjects is "2 khjobs, 2 khstates, 3 pods".
func countObjects(items []*khjob.ReapItem) string {
	counts := map[string]int{}
	for _, item := range items {
		for _, object := range item.Objects {
			counts[object.Kind]++
		}
	}
	var parts []string
	for _, known := range nouns {
		if counts[known.kind] > 0 {
			parts = append(parts, text.Count(counts[known.kind], known.noun))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func withResult(items []*khjob.ReapItem, result khjob.ReapResult) []*khjob.ReapItem {
	return slices.DeleteFunc(slices.Clone(items), func(item *khjob.ReapItem) bool { return item.Result != result })
}
