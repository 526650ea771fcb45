package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// source is where a command reads pods from: the cluster, or the files of -f.
type source struct {
	app   *cli.App
	scope *cli.Scope
	files []string
	at    timeValue
	// anyObject is set for a command that has something to say about files with no pods in them.
	anyObject bool
}

// selection is what a target stands for, with the evidence about it.
type selection struct {
	// named holds the objects that were named and exist, in their order.
	named []evidence.Object
	// pods holds the pods among them and those that the others own, or all pods of the query.
	pods []*corev1.Pod
	// objects holds the rest of them, or the workloads of the query.
	objects  []evidence.Object
	snapshot *lifecycle.Snapshot
	// unlisted names the kinds of workload that a query could not read.
	unlisted diagnosis.Gaps
	// absent holds those that do not exist, and notFound is the error to end with for them.
	absent   []evidence.Key
	notFound error
}

func (s *selection) add(obj evidence.Object) {
	s.named = append(s.named, obj)
	if pod, ok := obj.(*corev1.Pod); ok {
		s.pods = append(s.pods, pod)
	} else {
		s.objects = append(s.objects, obj)
	}
}

// addOwnedPods needs the snapshot.
func (s *selection) addOwnedPods(owners ...evidence.Key) {
	taken := sets.New(s.pods...)
	for _, owner := range owners {
		for _, pod := range s.snapshot.PodsOf(owner) {
			if !taken.Has(pod) {
				taken.Insert(pod)
				s.pods = append(s.pods, pod)
			}
		}
	}
}

// noteAbsent fails if nothing that was named exists, and else keeps the error for later.
func (s *selection) noteAbsent(absent []string, where string) error {
	if absent != nil {
		s.notFound = errors.Join(s.notFound, fmt.Errorf("%s not found%s", strings.Join(absent, ", "), where))
	}
	if len(s.named)+len(s.pods) == 0 {
		return s.notFound
	}
	return nil
}

func addSource(app *cli.App, cmd *cobra.Command) *source {
	s := &source{app: app, scope: app.AddScope(cmd)}
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil,
		"Read this `file`, directory, archive, dump or trace (- is stdin), not the cluster")
	cmd.Flags().Var(&s.at, "at", `With -f, the time to take as "now" (default: the newest in the input)`)
	cli.CompleteValues(cmd, "at")
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if s.offline() {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeTarget(app)(cmd, args, typed)
	}
	return s
}

func (s *source) offline() bool { return len(s.files) > 0 }

func (s *source) target(args []string) (target, error) {
	if !s.offline() && !s.at.IsZero() {
		return target{}, cli.Usagef("--at needs -f: a cluster can only be read as it is now")
	}
	t, err := parseTarget(s.scope, args)
	// Files are searched in all their namespaces, whatever the context's is.
	if s.offline() && !s.app.NamespaceChosen() {
		t.query.Namespace = ""
		for i := range t.refs {
			t.refs[i].namespace = ""
		}
	}
	return t, err
}

// where words the scope for a message.
func (s *source) where() string {
	if !s.offline() {
		return s.scope.Where()
	}
	scope := *s.scope
	scope.AllNamespaces = scope.AllNamespaces || !s.app.NamespaceChosen()
	return scope.Where() + " in " + s.fileNames()
}

func (s *source) fileNames() string {
	names := slices.Clone(s.files)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}

func (s *source) read(ctx context.Context, t target, opts collect.Options) (*selection, error) {
	if s.offline() {
		return s.readFiles(t)
	}
	c, err := s.app.Client()
	if err != nil {
		return nil, err
	}
	if len(t.refs) > 0 {
		return selectNamed(ctx, c, t, opts)
	}
	pods, err := client.List(ctx, c, client.Pods, t.query)
	if err != nil {
		return nil, err
	}
	snapshot, err := collect.Pods(ctx, c, pods, opts)
	return &selection{pods: pods, snapshot: snapshot}, err
}

func selectNamed(ctx context.Context, c *client.Client, t target, opts collect.Options) (*selection, error) {
	targets, err := t.resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	selected := &selection{}
	var absent []string
	objects, errs := apitype.GetAll(ctx, c, targets)
	for i, err := range errs {
		switch key := targets[i].Key(); {
		case err == nil:
			selected.add(objects[i])
		case apierrors.IsNotFound(err):
			selected.absent = append(selected.absent, key)
			absent = append(absent, fmt.Sprintf("%s %q", evidence.TypeName(key.Kind), key.Name))
		case apierrors.IsForbidden(err) && len(targets) > 1:
			selected.notFound = cmp.Or(selected.notFound, err)
		default:
			return nil, err
		}
	}
	where := "; check the name, the namespace and the context"
	elsewhere := func(key evidence.Key) bool { return key.Namespace != t.query.Namespace }
	if !slices.ContainsFunc(selected.absent, elsewhere) {
		where = " in " + t.query.Namespace + " namespace" + where
	}
	if err := selected.noteAbsent(absent, where); err != nil {
		return nil, err
	}
	opts.EveryLog = opts.EveryLog && len(selected.objects) == 0
	selected.snapshot, err = collect.Objects(ctx, c, selected.named, opts)
	if err != nil {
		return nil, err
	}
	for _, obj := range selected.objects {
		selected.addOwnedPods(evidence.KeyOf(obj))
	}
	return selected, nil
}

// timeValue is a flag that takes an RFC 3339 time.
type timeValue struct{ time.Time }

func (t *timeValue) Type() string { return "time" }

func (t *timeValue) String() string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func (t *timeValue) Set(s string) (err error) {
	if t.Time, err = time.Parse(time.RFC3339, strings.Replace(s, " ", "T", 1)); err != nil {
		return errors.New("write a time with its zone, like 2026-03-01T12:00:00Z")
	}
	return nil
}
