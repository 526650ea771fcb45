package wait

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// need is a stream that a wait cannot be judged without.
type need struct {
	kind  schema.GroupKind
	query client.Query
	// optional marks supporting evidence, which may be forbidden.
	optional bool
}

func optional(kind schema.GroupKind, query client.Query) need { return need{kind, query, true} }

var eventKind = schema.GroupKind{Kind: "Event"}

// eventsOf is the stream that explains the objects of a kind in a namespace, or the one of that name.
func eventsOf(kind schema.GroupKind, namespace, name string) need {
	selector := fields.OneTermEqualSelector("involvedObject.kind", kind.Kind)
	if name != "" {
		selector = fields.AndSelectors(selector, fields.OneTermEqualSelector("involvedObject.name", name))
	}
	return optional(eventKind, client.Query{Namespace: namespace, FieldSelector: selector.String()})
}

// streams keeps a state up to date.
type streams struct {
	state   *state
	watcher *client.Watcher
	types   *apitype.Finder
	// opened holds each stream's resource, and the function that says why it cannot be read.
	opened map[need]openStream
}

type openStream struct {
	resource string
	err      func() error
}

func newStreams(ctx context.Context, c *client.Client, s *state) *streams {
	return &streams{state: s, watcher: client.NewWatcher(ctx, c), types: apitype.NewFinder(c), opened: map[need]openStream{}}
}

// open starts the streams that are new, and reports whether there were any.
func (s *streams) open(ctx context.Context, needs []need) (started bool) {
	for _, n := range needs {
		_, opened := s.opened[n]
		_, openedAsRequired := s.opened[need{kind: n.kind, query: n.query}]
		if !opened && !openedAsRequired {
			s.opened[n] = s.start(ctx, n)
			started = true
		}
	}
	if started {
		s.watcher.Wake()
	}
	return started
}

func (s *streams) start(ctx context.Context, n need) openStream {
	if n.kind == eventKind {
		onChange := func(change client.Change[corev1.Event]) { s.state.snapshot.Put(change.New) }
		opts := client.TrackOptions[corev1.Event]{Optional: true, OnChange: onChange}
		return openStream{"events", client.Track(s.watcher, client.Events, n.query, opts).Err}
	}
	t, err := s.typeOf(ctx, n.kind)
	if err != nil {
		return openStream{evidence.TypeName(n.kind), func() error { return err }}
	}
	// A type may be deleted along with its objects. noteCoverage looks at any other error.
	mayGo := s.state.For == Deleted && !evidence.BuiltIn(n.kind)
	opts := apitype.TrackOptions{Optional: n.optional || mayGo, OnChange: s.state.observe}
	return openStream{t.Resource.Resource, t.Track(s.watcher, n.query, opts)}
}

func (s *streams) typeOf(ctx context.Context, kind schema.GroupKind) (apitype.Type, error) {
	if i := slices.IndexFunc(s.state.Targets, func(t apitype.Target) bool { return t.Type.Kind == kind }); i >= 0 {
		return s.state.Targets[i].Type, nil
	}
	return s.types.Kind(ctx, kind)
}

// noteCoverage tells the snapshot which of its answers are complete, and what is missing.
// It fails if a stream that the wait needs cannot be read.
func (s *streams) noteCoverage() error {
	snapshot := s.state.snapshot
	snapshot.Missing, s.state.outage = nil, false
	for n, stream := range s.opened {
		key := evidence.Key{Kind: n.kind, Namespace: n.query.Namespace, Name: n.query.Name}
		switch err := stream.err(); {
		case client.IsNotInstalled(err) || errors.Is(err, apitype.ErrNotServed):
			if obj := snapshot.Object(key); obj != nil {
				snapshot.Remove(obj)
			}
		case err != nil && !n.optional && !client.IsTransient(err):
			return err
		case err != nil:
			snapshot.Missing.Note(stream.resource, err)
			s.state.outage = s.state.outage || n.kind != eventKind && client.IsTransient(err)
		case key.Name != "":
			snapshot.SetAbsent(key, snapshot.Object(key) == nil)
		case n.kind != eventKind:
			snapshot.SetListed(evidence.Query{Kind: n.kind, Namespace: key.Namespace, Labels: n.query.LabelSelector})
		}
	}
	slices.SortFunc(snapshot.Missing, func(a, b diagnosis.Gap) int { return cmp.Compare(a.What, b.What) })
	return nil
}
