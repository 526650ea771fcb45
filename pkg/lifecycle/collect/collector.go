package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// maxRounds ends a loop whose rules never stop asking. A link in a chain of causes takes about four.
const maxRounds = 32

// Collector fills one snapshot. Evidence that it cannot read is noted as missing, and is no error.
// Use it from one goroutine.
type Collector struct {
	Snapshot *lifecycle.Snapshot
	Types    *apitype.Finder

	client *client.Client
	opts   Options
	// mu guards the snapshot while the requests of a round run.
	mu sync.Mutex

	// Nothing is asked for twice, whatever the answer was.
	askedObjects, askedEvents sets.Set[evidence.Key]
	askedLists                sets.Set[evidence.Query]
	askedSearches             sets.Set[string]
	logs                      *logReader
}

// New starts an empty snapshot, as of now.
func New(c *client.Client, opts Options) *Collector {
	s := &lifecycle.Snapshot{}
	s.Time = c.Now()
	for _, log := range opts.Logs {
		s.AddLog(log)
	}
	return &Collector{
		Snapshot: s, Types: apitype.NewFinder(c), client: c, opts: opts, logs: newLogReader(c, opts),
		askedObjects: sets.New[evidence.Key](), askedEvents: sets.New[evidence.Key](),
		askedLists: sets.New[evidence.Query](), askedSearches: sets.New[string](),
	}
}

// Run calls read, fetches what it asked its reader for, and repeats until it asks for nothing new.
func (c *Collector) Run(ctx context.Context, read func(*evidence.Reader)) {
	for range maxRounds {
		wants := c.wantsOf(read)
		// Logs and searches are dear, and the objects may show that they are of no use.
		if !c.fetchObjects(ctx, wants) && !c.fetchDear(ctx, wants) && !c.logs.lend(c.Snapshot) {
			return
		}
	}
}

func (c *Collector) wantsOf(read func(*evidence.Reader)) *evidence.Wants {
	r := c.Snapshot.Reader(c.Snapshot.Time)
	r.Wants = &evidence.Wants{}
	read(r)
	return r.Wants
}

// fetchObjects reports whether any of the objects, lists and events was yet to be asked for.
func (c *Collector) fetchObjects(ctx context.Context, wants *evidence.Wants) bool {
	var tasks []func()
	batches := map[schema.GroupKind]*batch{}
	batchOf := func(kind schema.GroupKind) *batch {
		if batches[kind] == nil {
			b := &batch{kind: kind}
			batches[kind] = b
			tasks = append(tasks, func() { c.fetchBatch(ctx, b) })
		}
		return batches[kind]
	}
	for _, key := range unasked(wants.Objects, c.askedObjects) {
		b := batchOf(key.Kind)
		b.named = append(b.named, key)
	}
	for _, query := range unasked(wants.Lists, c.askedLists) {
		b := batchOf(query.Kind)
		b.queries = append(b.queries, query)
	}
	about := map[string][]evidence.Key{}
	for _, key := range unasked(wants.Events, c.askedEvents) {
		about[key.Kind.Kind] = append(about[key.Kind.Kind], key)
	}
	for kind, keys := range about {
		tasks = append(tasks, func() { c.fetchEvents(ctx, kind, keys) })
	}
	return c.together(tasks)
}

// fetchDear is fetchObjects for searches and logs.
func (c *Collector) fetchDear(ctx context.Context, wants *evidence.Wants) bool {
	var tasks []func()
	searches := map[schema.GroupKind][]evidence.Search{}
	for _, id := range unasked(wants.Searches, c.askedSearches) {
		search := wants.Searches[id]
		searches[search.Kind] = append(searches[search.Kind], search)
	}
	for kind, ofKind := range searches {
		tasks = append(tasks, func() { c.search(ctx, kind, ofKind) })
	}
	if c.logs.start(ctx, wants.Logs, c.Snapshot) {
		tasks = append(tasks, func() {
			c.logs.wait()
			c.update(c.logs.store)
		})
	}
	return c.together(tasks)
}

// unasked returns the keys that are not in asked, and adds them to it.
func unasked[K comparable, V any](wanted map[K]V, asked sets.Set[K]) []K {
	var keys []K
	for key := range wanted {
		if !asked.Has(key) {
			asked.Insert(key)
			keys = append(keys, key)
		}
	}
	return keys
}

// together runs the tasks, and reports whether there were any.
func (c *Collector) together(tasks []func()) bool {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
	slices.SortFunc(c.Snapshot.Missing, func(a, b diagnosis.Gap) int { return cmp.Compare(a.What, b.What) })
	return len(tasks) > 0
}

func (c *Collector) update(change func(*lifecycle.Snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(c.Snapshot)
}

// keep leaves an object that is already there: it is the state that the caller asked about.
func (c *Collector) keep(obj evidence.Object) {
	c.update(func(s *lifecycle.Snapshot) {
		if s.Object(evidence.KeyOf(obj)) == nil {
			s.Put(obj)
		}
	})
}

// note takes a type that the cluster lacks for no gap: it has no objects to miss.
func (c *Collector) note(what string, err error) {
	if err != nil && !client.IsNotInstalled(err) && !errors.Is(err, apitype.ErrNotServed) {
		c.update(func(s *lifecycle.Snapshot) { s.Missing.Note(what, err) })
	}
}
