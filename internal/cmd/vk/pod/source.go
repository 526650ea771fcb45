package pod

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// source is where a command reads pods from: the cluster, or the files of -f.
type source struct {
	app   *cli.App
	scope *cli.Scope
	files []string
	at    timeValue
}

// selection is the pods of a target, with the evidence about them.
type selection struct {
	pods     []*corev1.Pod
	snapshot *lifecycle.Snapshot
	workload *evidence.Key
	// notFound is the error to end with if some of the named pods do not exist.
	notFound error
}

func addSource(app *cli.App, cmd *cobra.Command) *source {
	s := &source{app: app, scope: app.AddScope(cmd)}
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "Read this `file`, directory, dump or trace (- is stdin), not the cluster")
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
	selected, err := selectLive(ctx, c, t, opts)
	if err == nil && selected.snapshot == nil {
		selected.snapshot, err = collect.Pods(ctx, c, selected.pods, opts)
	}
	return selected, err
}

// selectLive finds the pods. Only a workload's come with their evidence.
func selectLive(ctx context.Context, c *client.Client, t target, opts collect.Options) (*selection, error) {
	if t.workload != nil {
		snapshot, err := collect.Object(ctx, c, *t.workload, opts)
		if err != nil {
			return nil, err
		}
		return &selection{pods: snapshot.PodsOf(*t.workload), snapshot: snapshot, workload: t.workload}, nil
	}
	selected := &selection{}
	if len(t.names) == 0 {
		return selected, client.Each(ctx, c, client.Pods, t.query, func(pod *corev1.Pod) error {
			pod.ManagedFields = nil
			selected.pods = append(selected.pods, pod)
			return nil
		})
	}
	var absent []string
	for _, name := range t.names {
		switch pod, err := client.Get(ctx, c, client.Pods, t.query.Namespace, name); {
		case apierrors.IsNotFound(err):
			absent = append(absent, name)
		case err != nil:
			return nil, err
		default:
			selected.pods = append(selected.pods, pod)
		}
	}
	return selected.lacking(absent, " in "+t.query.Namespace+" namespace; check the name, the namespace and the context")
}

// lacking fails if none of the named pods exists, and else keeps the error for later.
func (s *selection) lacking(absent []string, where string) (*selection, error) {
	if absent != nil {
		s.notFound = fmt.Errorf(`pod "%s" not found%s`, strings.Join(absent, `", "`), where)
		if len(s.pods) == 0 {
			return nil, s.notFound
		}
	}
	return s, nil
}

func (s *source) readFiles(t target) (*selection, error) {
	snapshot, err := files.Load(files.Options{Paths: s.files, Stdin: s.app.In, Warn: func(m string) { s.app.Warnf("%s", m) }})
	if err != nil {
		return nil, err
	}
	if !s.at.IsZero() {
		snapshot.Time = s.at.Time
	}
	selected := &selection{snapshot: snapshot}
	pods := snapshot.Pods()
	if t.workload != nil {
		selected.workload, err = s.findWorkload(snapshot, *t.workload, t.query.Namespace)
		if err != nil {
			return nil, err
		}
		selected.pods = snapshot.PodsOf(*selected.workload)
		return selected, nil
	}
	if len(pods) == 0 {
		hint := `save them with "kubectl get pods,events -o yaml"`
		if workloads := workloadsIn(snapshot); len(workloads) > 0 {
			hint = fmt.Sprintf("name a workload, such as %s, or %s", workloads[0], hint)
		}
		return nil, fmt.Errorf("%s: holds no pods; %s", s.fileNames(), hint)
	}
	selector, _ := labels.Parse(t.query.LabelSelector) // the scope has checked it
	selected.pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return t.query.Namespace != "" && pod.Namespace != t.query.Namespace || !selector.Matches(labels.Set(pod.Labels))
	})
	if len(t.names) == 0 {
		return selected, nil
	}
	return s.pickNamed(selected, t.names)
}

// pickNamed takes the newest pod of each name; a trace can hold several.
func (s *source) pickNamed(selected *selection, names []string) (*selection, error) {
	var picked []*corev1.Pod
	var absent []string
	for _, name := range names {
		var newest *corev1.Pod
		for _, pod := range selected.pods {
			if pod.Name != name {
				continue
			}
			if newest != nil && newest.Namespace != pod.Namespace {
				return nil, fmt.Errorf("pod %q is in both %s and %s namespace; choose one with -n", name, newest.Namespace, pod.Namespace)
			}
			if newest == nil || !selected.snapshot.Gone(pod) || selected.snapshot.Gone(newest) {
				newest = pod
			}
		}
		if newest == nil {
			absent = append(absent, name)
		} else {
			picked = append(picked, newest)
		}
	}
	selected.pods = picked
	return selected.lacking(absent, s.where())
}

func (s *source) findWorkload(snapshot *lifecycle.Snapshot, w evidence.Key, namespace string) (*evidence.Key, error) {
	// Finding a workload's pods takes a pass over all pods, which must not be made for each namespace.
	mayHavePods := map[string]bool{}
	for _, pod := range snapshot.Pods() {
		if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && strings.HasPrefix(ref.Name, w.Name) {
			mayHavePods[pod.Namespace] = true
		}
	}
	candidates := []string{namespace}
	if namespace == "" {
		for _, known := range workloadsIn(snapshot) {
			candidates = append(candidates, known.Namespace)
		}
		candidates = slices.AppendSeq(candidates, maps.Keys(mayHavePods))
		slices.Sort(candidates)
	}
	var found []evidence.Key
	for _, w.Namespace = range slices.Compact(candidates) {
		if len(found) < 2 && (snapshot.Object(w) != nil || mayHavePods[w.Namespace] && len(snapshot.PodsOf(w)) > 0) {
			found = append(found, w)
		}
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("%s not found%s", w, s.where())
	case len(found) > 1 && w.Kind != evidence.ReservationKind:
		return nil, fmt.Errorf("%s is in both %s and %s namespace; choose one with -n", w, found[0].Namespace, found[1].Namespace)
	}
	return &found[0], nil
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

// workloadsIn returns the workloads that no Deployment controls.
func workloadsIn(snapshot *lifecycle.Snapshot) []evidence.Key {
	var keys []evidence.Key
	for _, obj := range snapshot.Objects() {
		key := evidence.KeyOf(obj)
		known := slices.Contains(workload.Kinds, key.Kind) || key.Kind == evidence.ReservationKind
		if known && evidence.Controller(obj).Kind != evidence.DeploymentKind {
			keys = append(keys, key)
		}
	}
	return keys
}
