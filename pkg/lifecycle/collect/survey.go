package collect

import (
	"bytes"
	"context"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// SurveyOptions say which pods and workloads [Survey] looks at.
type SurveyOptions struct {
	Query client.Query
	// All also returns the pods that are well.
	All bool
}

// Survey diagnoses the pods and workloads of a query. It reads them a page at a time and keeps only
// those that may be unwell, so its memory follows what is broken.
func Survey(ctx context.Context, c *client.Client, opts SurveyOptions) (lifecycle.ScopeDiagnosis, error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &survey{Collector: New(c, Options{}), SurveyOptions: opts, succeeded: newNameSet(), troubled: sets.New[string]()}
	// The first pages of pods are on their way while the rest is read.
	prepared := sync.OnceFunc(func() { s.prepare(ctx) })
	s.background.Go(prepared)
	defer func() {
		cancel()
		s.background.Wait()
		s.logs.wait()
	}()
	err := client.EachItem(ctx, c, client.Pods, opts.Query, func(item client.Item[corev1.Pod]) error {
		prepared()
		s.anticipateEvents(ctx)
		return s.visit(ctx, item)
	})
	if err != nil {
		return lifecycle.ScopeDiagnosis{}, err
	}
	prepared()
	return s.conclude(ctx)
}

type survey struct {
	*Collector
	SurveyOptions

	// readyNodes is nil if the nodes may not be read.
	readyNodes sets.Set[string]
	// succeeded holds the pods that have ended and look well.
	succeeded nameSet
	// unsettled holds the workloads that need a diagnosis, and troubled their names.
	unsettled []evidence.Object
	troubled  sets.Set[string]

	background sync.WaitGroup
	pass       *eventPass

	suspects []*corev1.Pod
	// siblings are the well pods of unsettled workloads.
	siblings []*corev1.Pod
	result   lifecycle.ScopeDiagnosis
}

// prepare reads what can make a pod unwell that looks well, and the workloads.
func (s *survey) prepare(ctx context.Context) {
	nodes := evidence.Query{Kind: evidence.NodeKind}
	s.askedLists.Insert(nodes)
	s.together([]func(){
		func() { s.fetchBatch(ctx, &batch{kind: nodes.Kind, queries: []evidence.Query{nodes}}) },
		func() { s.eachWorkload(ctx, s.Query, s.onWorkload) },
	})
	if s.Snapshot.Listed(nodes) {
		s.readyNodes = sets.New[string]()
		for _, node := range evidence.Select[*corev1.Node](&s.Snapshot.Store, nodes) {
			if !evidence.NodeDown(node) {
				s.readyNodes.Insert(node.Name)
			}
		}
	}
}

func (s *survey) onWorkload(obj evidence.Object, inScope bool) {
	// A Job that has completed excuses its failed pods, and the failed runs of its CronJob.
	if job, ok := obj.(*batchv1.Job); ok && (job.Status.Failed > 0 || evidence.Controller(job).Kind == evidence.CronJobKind) {
		s.Snapshot.Put(job)
	}
	if inScope && !evidence.Settled(obj) {
		s.Snapshot.Put(obj)
		s.unsettled = append(s.unsettled, obj)
		s.troubled.Insert(obj.GetName())
	}
}

// wantedByOwner errs on the side of keeping a pod: it goes by the name alone.
func (s *survey) wantedByOwner(owner []byte) bool {
	withoutHash := owner[:max(bytes.LastIndexByte(owner, '-'), 0)]
	_, direct := s.troubled[string(owner)]
	_, throughReplicaSet := s.troubled[string(withoutHash)]
	return direct || throughReplicaSet
}

// plainlyWell needs no rule: it holds only for pods in which none would find anything to look at.
func (s *survey) plainlyWell(pod podOutline) bool {
	_, nodeReady := s.readyNodes[string(pod.node)]
	return (nodeReady || s.readyNodes == nil || pod.succeeded) && !s.wantedByOwner(pod.owner)
}

func (s *survey) visit(ctx context.Context, item client.Item[corev1.Pod]) error {
	s.result.PodCount++
	if outline, plain := glance(item.Protobuf); plain && !s.All && s.plainlyWell(outline) {
		if outline.succeeded {
			s.succeeded.add(string(outline.name))
		}
		return nil
	}
	pod, err := item.DecodeLean()
	if err != nil {
		return err
	}
	// Only their events show why a pod is pending, and that a static pod is stopping.
	needsEvents := pod.Status.Phase == corev1.PodPending && evidence.RestartsOf(pod) == 0 || podfacts.IsMirror(pod)
	// A pod that is not ready is run past the rules now only to start reading its log.
	unready := !podfacts.Ready(pod) && pod.Status.Phase != corev1.PodSucceeded
	if needsEvents || unready && !s.logs.wouldStartEarly(pod, s.Snapshot) {
		s.suspects = append(s.suspects, pod)
		return nil
	}
	var report evidence.PodReport
	wants := s.wantsOf(func(r *evidence.Reader) { report, _ = r.ExplainPod(pod) })
	if report.Unwell() {
		s.suspects = append(s.suspects, pod)
		s.logs.startEarly(ctx, wants.Logs, s.Snapshot)
		return nil
	}
	if podfacts.Ended(pod) {
		s.succeeded.add(pod.Name)
	}
	if s.wantedByOwner([]byte(evidence.Controller(pod).Name)) {
		s.siblings = append(s.siblings, pod)
	}
	if s.All {
		s.result.Well = append(s.result.Well, lifecycle.Diagnose(pod, s.Snapshot, s.Snapshot.Time))
	}
	return nil
}

func (s *survey) conclude(ctx context.Context) (lifecycle.ScopeDiagnosis, error) {
	if err := s.suspectEvicted(ctx); err != nil {
		return lifecycle.ScopeDiagnosis{}, err
	}
	for _, pod := range s.siblings {
		s.Snapshot.Put(pod)
	}
	if s.Query.LabelSelector == "" {
		for _, obj := range s.unsettled {
			rollout, _ := evidence.RolloutOf(obj)
			s.Snapshot.SetListed(rollout.Pods)
		}
	}
	slices.SortFunc(s.suspects, evidence.ComparePods)
	reports := s.explain(ctx, append(objectsOf(s.suspects), s.unsettled...))
	if ctx.Err() != nil {
		return lifecycle.ScopeDiagnosis{}, ctx.Err()
	}
	scope := lifecycle.FinishScope(s.suspects, reports, s.unsettled, s.Snapshot)
	scope.PodCount = s.result.PodCount
	scope.Well = append(s.result.Well, scope.Well...)
	if !s.All {
		scope.Well = nil
	}
	return scope, nil
}
