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
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/reap"
)

// nouns are the kinds in a plan, in the order in which they are counted.
var nouns = []string{"khjob", "healthcheck", "job", "khstate", "pod"}

// showPlan writes to stdout only when the plan is itself the result: in a dry run for people.
func (o *reapCommand) showPlan(plan *reap.Plan) error {
	to := o.app.Err
	if o.sweep.DryRun != client.DryRunNone && o.output.Human() {
		to = o.app.Out
	}
	if len(plan.Take) > 0 {
		err := cli.WriteTable(to, o.output, []cli.Column[*reap.Item]{
			{Header: "NAMESPACE", Hidden: !o.scope.AllNamespaces, Value: func(i *reap.Item) string { return i.Namespace }},
			{Header: "NAME", Value: func(i *reap.Item) string { return i.Name }},
			{Header: "VERDICT", Value: func(i *reap.Item) string { return cmp.Or(string(i.Verdict), "-") }},
			{Header: "DELETES", Wide: o.scope.AllNamespaces, Value: func(i *reap.Item) string {
				return strings.ReplaceAll(" "+countObjects([]*reap.Item{i}), " 1 ", " ")[1:]
			}},
			{Header: "REASON", Value: func(i *reap.Item) string { return i.Reason }},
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

func (o *reapCommand) showOutcome(plan *reap.Plan) error {
	gone := withResult(plan.Take, reap.Deleted)
	if o.sweep.DryRun != client.DryRunNone {
		gone = withResult(plan.Take, reap.Planned)
	}
	view := cli.View[*reap.Item]{
		Empty: "Nothing to reap" + o.scope.Where() + ".",
		Name:  itemName,
		Text: func(w io.Writer, _ []*reap.Item) error {
			line := "deleted " + countObjects(gone)
			if skipped := len(withResult(plan.Take, reap.Skipped)); skipped > 0 {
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
func itemName(item *reap.Item) string {
	foremost := slices.MinFunc(item.Objects, func(a, b backend.Object) int {
		return slices.Index(nouns, a.Noun()) - slices.Index(nouns, b.Noun())
	})
	return foremost.Noun() + "/" + foremost.Name
}

// countObjects is "2 khjobs, 2 khstates, 3 pods".
func countObjects(items []*reap.Item) string {
	counts := map[string]int{}
	for _, item := range items {
		for _, object := range item.Objects {
			counts[object.Noun()]++
		}
	}
	var parts []string
	for _, noun := range nouns {
		if counts[noun] > 0 {
			parts = append(parts, text.Count(counts[noun], noun))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func withResult(items []*reap.Item, result reap.Result) []*reap.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item *reap.Item) bool { return item.Result != result })
}
