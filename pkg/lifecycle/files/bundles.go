package files

import (
	"bytes"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// bundle is the layout of another tool's collection. Its patterns match paths below the bundle's root.
type bundle struct {
	// mark matches a path that only this kind of bundle has. Its first group is the root.
	mark *regexp.Regexp
	// objects matches the files to read, and list those that hold all of a resource in a namespace.
	objects, list, skip *regexp.Regexp
	// log matches a container's log, and failure the file that says why a resource was not collected.
	log, failure *regexp.Regexp
}

var bundles = []*bundle{
	{ // kubectl cluster-info dump --output-directory
		mark:    regexp.MustCompile(`^(?:(.*)/)?[^/]+/replication-controllers\.(?:json|yaml)$`),
		objects: regexp.MustCompile(`^(?:[^/]+/)?[^/]+\.(?:json|yaml)$`),
		list:    regexp.MustCompile(`^(?:(?P<namespace>[^/]+)/)?(?P<resource>[a-z]+)\.\w+$`),
	},
	{ // oc adm must-gather, and oc adm inspect
		mark: regexp.MustCompile(
			`^(?:(.*)/)?namespaces/[^/]+/(?:core/(?:pods|events)\.yaml|pods/[^/]+/[^/]+/[^/]+/logs/[^/]+)$`),
		objects: regexp.MustCompile(`^(?:namespaces|cluster-scoped-resources)/.*\.yaml$`),
		list: regexp.MustCompile(
			`^namespaces/(?P<namespace>[^/]+)/(?:core|apps|batch|discovery\.k8s\.io)/(?P<resource>[a-z]+)\.yaml$`),
		skip: regexp.MustCompile(`/apiextensions\.k8s\.io/|/core/(?:secrets|configmaps)[./]`),
		log: regexp.MustCompile(
			`^namespaces/(?P<namespace>[^/]+)/pods/(?P<pod>[^/]+)/[^/]+/(?P<container>[^/]+)/logs/` +
				`(?:current|(?P<previous>previous))(?:\.insecure)?\.log$`),
	},
	{ // troubleshoot.sh
		mark:    regexp.MustCompile(`^(?:(.*)/)?cluster-resources/(?:pods/[^/]+|nodes|namespaces)\.json$`),
		objects: regexp.MustCompile(`^cluster-resources/.*\.json$`),
		list:    regexp.MustCompile(`^cluster-resources/(?P<resource>[a-z]+)(?:/(?P<namespace>[^/]+))?\.json$`),
		skip: regexp.MustCompile(
			`^cluster-resources/(?:auth-cani-list|image-pull-secrets|configmaps|custom-resource-definitions|groups|resources)[./]`),
		log: regexp.MustCompile(
			`^cluster-resources/pods/logs/(?P<namespace>[^/]+)/(?P<pod>[^/]+)/(?P<container>[^/]+?)(?P<previous>-previous)?\.log$`),
		failure: regexp.MustCompile(`^cluster-resources/(?P<resource>[a-z]+)-errors\.json$`),
	},
}

// resources are the kinds that rules list, by the names that bundles give their files.
var resources = map[string]schema.GroupVersionKind{
	"pods":                   evidence.PodKind.WithVersion("v1"),
	"nodes":                  evidence.NodeKind.WithVersion("v1"),
	"services":               evidence.ServiceKind.WithVersion("v1"),
	"pvcs":                   evidence.ClaimKind.WithVersion("v1"),
	"persistentvolumeclaims": evidence.ClaimKind.WithVersion("v1"),
	"deployments":            evidence.DeploymentKind.WithVersion("v1"),
	"replicasets":            evidence.ReplicaSetKind.WithVersion("v1"),
	"statefulsets":           evidence.StatefulSetKind.WithVersion("v1"),
	"daemonsets":             evidence.DaemonSetKind.WithVersion("v1"),
	"jobs":                   evidence.JobKind.WithVersion("v1"),
	"events":                 {Version: "v1", Kind: "Event"},
	"endpointslices":         {Group: "discovery.k8s.io", Version: "v1", Kind: "EndpointSlice"},
}

// clusterInfoKinds are those that "kubectl cluster-info dump" lists in each namespace.
var clusterInfoKinds = []schema.GroupKind{
	evidence.PodKind, evidence.ServiceKind, evidence.DeploymentKind, evidence.ReplicaSetKind, evidence.DaemonSetKind,
}

// bundlePart is a file of a bundle, in which what is no object is passed over.
type bundlePart struct {
	// kind is that of items without one, which older bundles have. It may be empty.
	kind schema.GroupVersionKind
}

// groups returns the lookup of a pattern's named groups, or nil if there is no pattern or no match.
func groups(pattern *regexp.Regexp, file string) func(name string) string {
	if pattern == nil {
		return nil
	}
	match := pattern.FindStringSubmatch(file)
	if match == nil {
		return nil
	}
	return func(name string) string { return match[pattern.SubexpIndex(name)] }
}

// bundleEntry never fails, since a collector or its redaction may have spoiled any file. It returns
// false for a file that is not of the bundle's own layout and may still be evidence.
func (l *loader) bundleEntry(lay *layout, b *bundle, e entry, file string) (handled bool) {
	log, failure := groups(b.log, file), groups(b.failure, file)
	switch {
	case e.link, groups(b.skip, file) != nil:
	case log != nil:
		pod := client.Ref{Namespace: log("namespace"), Name: log("pod")}
		lay.logs[e.path] = logFile{key: evidence.LogKey{Pod: pod, Container: log("container"), Previous: log("previous") != ""}}
	case failure != nil:
		_ = lay.readEntry(e, func(_ string, r io.Reader) error {
			start, _ := io.ReadAll(io.LimitReader(r, 1<<10))
			if bytes.Contains(start, []byte(`"`)) { // a list or a map of reasons, which may be empty
				l.lacks(failure("resource"), "the bundle could not collect all; see "+path.Base(file))
			}
			return nil
		})
	case b.objects.MatchString(file):
		l.bundleObjects(lay, e, groups(b.list, file))
	default:
		return b.log != nil && strings.Contains(file, "/") // the directories of other collectors
	}
	return true
}

func (l *loader) bundleObjects(lay *layout, e entry, list func(string) string) {
	var resource string
	if list != nil {
		resource = list("resource")
	}
	lay.read++
	kind, known := resources[resource]
	err := lay.readEntry(e, func(name string, r io.Reader) error { return l.text(name, r, e.size, &bundlePart{kind}) })
	switch {
	case err != nil && known:
		l.lacks(resource, string(diagnosis.ReasonOf(err)))
	case err != nil:
		l.warn(lay.name, "a file: "+string(diagnosis.ReasonOf(err)))
	case known && e.size > 0 && (list("namespace") != "" || kind.Kind == "Node"):
		l.snapshot.SetListed(evidence.Query{Kind: kind.GroupKind(), Namespace: list("namespace")})
	}
}

// lacks notes that a bundle has only part of a resource.
func (l *loader) lacks(resource, why string) {
	gap := diagnosis.Gap{What: resource, Why: diagnosis.Reason(why)}
	if slices.Contains([]string{"pods", "deployments", "statefulsets", "daemonsets", "jobs"}, resource) {
		l.incomplete(gap)
	} else if _, known := resources[resource]; known {
		l.snapshot.Missing.Add(gap)
	}
}
