package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// target is what a command line means: the objects that it names, or else all of a query.
type target struct {
	query client.Query
	refs  []reference
	// names holds the names if only pods were named.
	names []string
	// typeFirst is set if the first of the names may be the type of the others, as in "deploy web".
	typeFirst bool
	// onUnserved, if set, hears of a manifest's object whose type the cluster lacks, which is else an error.
	onUnserved func(reference)
}

// reference names one object, whose type is yet to be looked up.
type reference struct {
	// word is the type as it was typed. A manifest gives the kind instead, and source says where.
	word            string
	kind            schema.GroupKind
	source          string
	namespace, name string
}

func (r reference) String() string { return cmp.Or(r.word, evidence.TypeName(r.kind)) + "/" + r.name }

// common returns the type if it takes no cluster to tell.
func (r reference) common() (apitype.Type, bool) {
	if r.word != "" {
		return apitype.CommonWord(r.word)
	}
	return apitype.CommonKind(r.kind)
}

// spelled gives a common type its usual name.
func (r reference) spelled() string {
	if t, ok := r.common(); ok {
		return t.Key("", r.name).String()
	}
	return r.String()
}

func isPodWord(word string) bool {
	t, _ := apitype.CommonWord(word)
	return t.Kind == evidence.PodKind
}

func parseTarget(scope *cli.Scope, args []string) (target, error) {
	query, err := scope.Query(args)
	if err != nil {
		return target{}, err
	}
	t := target{query: query}
	bare := !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "/") })
	if bare && len(args) > 1 && isPodWord(args[0]) {
		args = args[1:]
	} else {
		t.typeFirst = bare && len(args) > 1
	}
	for _, arg := range args {
		ref := reference{kind: evidence.PodKind, namespace: t.query.Namespace, name: arg}
		if word, name, qualified := strings.Cut(arg, "/"); qualified {
			ref.name = name
			if !isPodWord(word) {
				ref.word, ref.kind = word, schema.GroupKind{}
			}
		}
		if ref.name == "" || strings.HasPrefix(arg, "/") || len(rest.IsValidPathSegmentName(ref.name)) > 0 {
			return target{}, cli.Usagef("%q is not a name, nor TYPE/NAME; give a namespace with -n", arg)
		}
		// The name after a type may be the same word, as in "job job".
		if !slices.Contains(t.refs, ref) || t.typeFirst && len(t.refs) == 1 {
			t.refs = append(t.refs, ref)
		}
	}
	if !slices.ContainsFunc(t.refs, func(ref reference) bool { return ref.word != "" }) {
		for _, ref := range t.refs {
			t.names = append(t.names, ref.name)
		}
	}
	return t, nil
}

// withTypeFirst reads the first name as the type of the others.
func (t target) withTypeFirst() []reference {
	refs := slices.Clone(t.refs)
	for i := range t.names[1:] {
		refs[i+1].word, refs[i+1].kind = t.names[0], schema.GroupKind{}
	}
	return refs[1:]
}

// manifests is the --manifest flag.
type manifests struct {
	app   *cli.App
	scope *cli.Scope
	opts  client.ManifestOptions
}

func addManifests(app *cli.App, cmd *cobra.Command, scope *cli.Scope) *manifests {
	m := &manifests{app: app, scope: scope, opts: client.ManifestOptions{Stdin: app.In}}
	cmd.Flags().StringArrayVar(&m.opts.Paths, "manifest", nil,
		"Take the names of all objects in this `file` or directory (- is stdin)")
	cmd.Flags().BoolVarP(&m.opts.Recursive, "recursive", "R", false, "With --manifest, read subdirectories too")
	return m
}

func (m *manifests) given() bool { return len(m.opts.Paths) > 0 }

// addTo adds the objects of the manifests to those that the target names.
func (m *manifests) addTo(t *target) error {
	switch {
	case !m.given() && m.opts.Recursive:
		return cli.Usagef("-R needs --manifest")
	case !m.given():
		return nil
	case m.scope.Selector != "" || m.scope.AllNamespaces:
		return cli.Usagef("--manifest names its objects, so it goes with neither -l nor -A")
	}
	read, err := client.ReadManifests(m.opts)
	if err != nil {
		return err
	}
	for _, manifest := range read {
		obj := manifest.Object
		if obj.GetName() == "" {
			return fmt.Errorf("%s: the %s has no name; give the one that it got, as \"kubectl create -o name\" prints it",
				manifest.Source, obj.GetKind())
		}
		namespace, err := m.app.NamespaceOf(manifest)
		if err != nil {
			return err
		}
		if obj.GetNamespace() == "" {
			namespace = t.query.Namespace
		}
		kind := obj.GroupVersionKind().GroupKind()
		t.refs = append(t.refs, reference{kind: kind, source: manifest.Source, namespace: namespace, name: obj.GetName()})
	}
	return nil
}

// resolve finds the type of each object in the cluster, and drops repeats.
func (t target) resolve(ctx context.Context, c *client.Client) ([]apitype.Target, error) {
	finder := apitype.NewFinder(c)
	refs := t.refs
	// A pod may be called "web" or "service" too, and then it is meant.
	if t.typeFirst {
		if _, err := client.Get(ctx, c, client.Pods, t.query.Namespace, t.names[0]); err != nil {
			if _, err := finder.Word(ctx, t.names[0]); err == nil {
				refs = t.withTypeFirst()
			}
		}
	}
	var targets []apitype.Target
	var unserved error
	seen := sets.New[evidence.Key]()
	for _, ref := range refs {
		found, err := ref.lookUp(ctx, finder)
		if errors.Is(err, apitype.ErrNotServed) && ref.source != "" && t.onUnserved != nil {
			t.onUnserved(ref)
			unserved = err
			continue
		}
		if err != nil {
			return nil, err
		}
		target := apitype.Target{Type: found, Namespace: ref.namespace, Name: ref.name}
		if !seen.Has(target.Key()) {
			seen.Insert(target.Key())
			targets = append(targets, target)
		}
	}
	if len(targets) == 0 {
		return nil, unserved
	}
	return targets, nil
}

func (r reference) lookUp(ctx context.Context, finder *apitype.Finder) (apitype.Type, error) {
	if r.word == "" {
		found, err := finder.Kind(ctx, r.kind)
		if err != nil {
			err = fmt.Errorf("%s: %w", r.source, err)
		}
		return found, err
	}
	found, err := finder.Word(ctx, r.word)
	if errors.Is(err, apitype.ErrNotServed) {
		err = fmt.Errorf("%w; \"kubectl api-resources\" lists the types, and a namespace goes with -n", err)
	}
	return found, err
}
