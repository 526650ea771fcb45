package reap

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

func (p *Plan) addOrphans(api khjob.API, orphans []backend.Orphan, selector labels.Selector, opts Options, now time.Time) {
	byName := func(a, b backend.Orphan) int { return strings.Compare(a.String(), b.String()) }
	for _, orphan := range slices.SortedFunc(slices.Values(orphans), byName) {
		selected := slices.ContainsFunc(orphan.Pods, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
		if !selected && !selector.Empty() {
			continue
		}
		run := leftover(api, orphan.Ref, "an orphan: its khjob or check is gone")
		run.UID, run.Node = orphan.Objects[0].UID, orphan.Node
		var masker secrets.Masker
		for _, pod := range orphan.Pods {
			masker = masker.With(secrets.Of(&pod.Spec))
		}
		for _, message := range orphan.Errors {
			run.Errors = append(run.Errors, masker.Mask(message))
		}
		item := &Item{Ref: orphan.Ref, Objects: orphan.Objects, api: api, archived: []entry{{run, orphan.Pods}}}
		p.add(item, decideOrphan(orphan, opts, now))
	}
}

// leftover is what the archive says of something that has no verdict of its own.
func leftover(api khjob.API, ref client.Ref, summary string) *khjob.CheckRun {
	return &khjob.CheckRun{
		TypeMeta: client.TypeMeta("CheckRun"), Ref: ref, API: api, Check: ref.Name,
		Verdict: khjob.Unknown, Summary: summary, Errors: []string{}, Findings: []diagnosis.Finding{},
	}
}

func decideOrphan(orphan backend.Orphan, opts Options, now time.Time) decision {
	active, live := orphan.Written, false
	for _, pod := range orphan.Pods {
		live = live || backend.MayStillReport(pod, time.Time{}, now)
		if podfacts.Ended(pod) {
			active = podfacts.Latest(active, backend.EndOf(pod))
		} else {
			active = podfacts.Latest(active, pod.CreationTimestamp.Time, backend.Earliest(backend.Deadline(&pod.Spec), now))
		}
	}
	age, limit := max(now.Sub(active), 0), opts.limit(len(orphan.Errors) > 0)

	switch {
	case !opts.Orphans:
		return keep("orphaned (see --orphans)")
	case live:
		return keep("in progress")
	case age < limit:
		return keep("finished less than %s ago", text.Duration(limit))
	}
	return take("orphaned, idle for %s", duration.HumanDuration(age))
}

// addCheckPods takes an installed check's finished pods. It always keeps the newest, where v2
// looks up the node of the result, and the pod of the result that the check shows.
func (p *Plan) addCheckPods(record backend.Record, opts Options, at backend.Moment) {
	base, kept := record.Base(), max(opts.KeepLast, 1)
	finished := slices.DeleteFunc(slices.Clone(base.Pods), func(pod *corev1.Pod) bool {
		return !podfacts.Ended(pod) || pod.DeletionTimestamp != nil
	})
	shown := record.Judge(at).Pod
	item := &Item{Ref: client.RefOf(base.Meta), api: base.API, record: record}
	for _, pod := range finished[:max(len(finished)-kept, 0)] {
		if pod == shown || at.Now.Sub(backend.EndOf(pod)) < opts.limit(pod.Status.Phase == corev1.PodFailed) {
			continue
		}
		run := leftover(base.API, client.RefOf(pod), "an old pod of an installed check, whose result is overwritten")
		run.Check, run.Pod, run.Node = base.Meta.Name, pod.Name, pod.Spec.NodeName
		run.CreatedAt, run.FinishedAt = pod.CreationTimestamp, metav1.NewTime(backend.EndOf(pod))
		item.Objects = append(item.Objects, backend.PodKind.Object(pod))
		item.archived = append(item.archived, entry{run, []*corev1.Pod{pod}})
	}
	if len(item.Objects) > 0 {
		p.add(item, take("old pods of a %s; %d kept", base.Kind.Noun, len(finished)-len(item.Objects)))
	}
}
