package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// clientRig is pkg/client behind a fault proxy, with ConfigMaps to work on.
type clientRig struct {
	t      *testing.T
	client *client.Client
	proxy  *proxy.Proxy
	query  client.Query
}

func newClientRig(t *testing.T, names ...string) *clientRig {
	t.Parallel()
	term, via := newTerminal(t).Proxied()
	config, err := clientcmd.BuildConfigFromFlags("", term.Kubeconfig)
	must(t, err)
	rig := &clientRig{t: t, proxy: via, query: client.Query{Namespace: term.Namespace, LabelSelector: "test"}}
	rig.client, err = client.New(config, client.Options{ChunkSize: 2})
	must(t, err)
	for _, name := range names {
		rig.create(name)
	}
	return rig
}

func (r *clientRig) manifest(name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	obj.SetNamespace(r.query.Namespace)
	obj.SetName(name)
	obj.SetLabels(map[string]string{"test": ""})
	return obj
}

// create and remove go around the proxy.
func (r *clientRig) create(name string) client.Ref {
	created, err := client.Create(r.t.Context(), cluster.Client, client.ConfigMaps, r.manifest(name), client.CreateOptions{})
	must(r.t, err)
	return client.RefOf(created)
}

func (r *clientRig) remove(name string) {
	must(r.t, cluster.Client.Kube.CoreV1().ConfigMaps(r.query.Namespace).Delete(r.t.Context(), name, metav1.DeleteOptions{}))
}

func TestClientListsEachObjectOnceWhenTokensKeepExpiring(t *testing.T) {
	want := []string{"a", "b", "c", "d", "e"}
	rig := newClientRig(t, want...)
	rig.proxy.Intercept(always(continuesList, proxy.Status(http.StatusGone))())

	var streamed []string
	must(t, client.Each(t.Context(), rig.client, client.ConfigMaps, rig.query, func(obj *corev1.ConfigMap) error {
		streamed = append(streamed, obj.Name)
		return nil
	}))
	listed, err := client.List(t.Context(), rig.client, client.As[metav1.PartialObjectMetadata](client.ConfigMaps), rig.query)
	if !slices.Equal(streamed, want) || len(listed) != len(want) || err != nil {
		t.Errorf("Each saw %v; List gave %d objects, %v", streamed, len(listed), err)
	}
}

func TestClientWatchReportsWhatChangedDuringAGap(t *testing.T) {
	rig := newClientRig(t, "gone", "kept", "recreated")
	rig.proxy.Intercept(once(proxy.Request.IsWatch, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		rig.remove("gone")
		rig.remove("recreated")
		rig.create("recreated")
		proxy.ExpireWatch(w, r, server)
	})())

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	watcher := client.NewWatcher(ctx, rig.client)
	defer watcher.Stop()
	var changes []string
	store := client.Track(watcher, client.ConfigMaps, rig.query, client.TrackOptions[corev1.ConfigMap]{
		OnChange: func(c client.Change[corev1.ConfigMap]) {
			changes = append(changes, fmt.Sprintf("%s deleted=%t", c.New.Name, c.Deleted))
		},
	})
	must(t, watcher.Until(ctx, func() (bool, error) { return len(store.Items()) == 2, nil }))
	late := rig.create("late")
	must(t, watcher.Until(ctx, func() (bool, error) { return store.Get(late) != nil, nil }))

	if diff := cmp.Diff([]string{
		"gone deleted=false", "kept deleted=false", "recreated deleted=false",
		"recreated deleted=true", "recreated deleted=false", "gone deleted=true", "late deleted=false",
	}, changes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestClientCarriesOnWithoutOptionalEvidence(t *testing.T) {
	rig := newClientRig(t)
	rig.proxy.Intercept(always(anyRequest, proxy.Status(http.StatusForbidden))())
	for _, optional := range []bool{true, false} {
		watcher := client.NewWatcher(t.Context(), rig.client)
		store := client.Track(watcher, client.ConfigMaps, rig.query, client.TrackOptions[corev1.ConfigMap]{Optional: optional})
		err := watcher.Until(t.Context(), func() (bool, error) { return true, nil })
		watcher.Stop()
		if apierrors.IsForbidden(err) == optional || apierrors.IsForbidden(store.Err()) != optional {
			t.Errorf("optional=%t: Until gave %v and the store %v", optional, err, store.Err())
		}
	}
}

func TestClientTellsItsOwnObjectFromANamesakeAfterALostReply(t *testing.T) {
	rig := newClientRig(t, "taken")
	_, err := client.List(t.Context(), rig.client, client.ConfigMaps, rig.query)
	must(t, err)
	for name, wantConflict := range map[string]bool{"free": false, "taken": true} {
		rig.proxy.Intercept(once(proxy.Request.IsWrite, proxy.LoseReply)())
		_, err := client.Create(t.Context(), rig.client, client.ConfigMaps, rig.manifest(name), client.CreateOptions{})
		if apierrors.IsAlreadyExists(err) != wantConflict || (err != nil && !wantConflict) {
			t.Errorf("creating %s: %v", name, err)
		}
	}
}

func TestClientDeleteSparesANamesake(t *testing.T) {
	rig := newClientRig(t)
	old := rig.create("name")
	rig.remove("name")
	namesake := rig.create("name")

	if err := client.Delete(t.Context(), rig.client, client.ConfigMaps, old, client.DeleteOptions{}); !errors.Is(err, client.ErrChanged) {
		t.Errorf("deleting the old object: %v", err)
	}
	must(t, client.Delete(t.Context(), rig.client, client.ConfigMaps, namesake, client.DeleteOptions{DryRun: client.DryRunServer}))
	_, err := client.Get(t.Context(), rig.client, client.ConfigMaps, namesake.Namespace, namesake.Name)
	must(t, err)

	rig.proxy.Intercept(once(proxy.Request.IsWrite, proxy.LoseReply)())
	must(t, client.Delete(t.Context(), rig.client, client.ConfigMaps, namesake, client.DeleteOptions{}))
	if _, err := client.Get(t.Context(), rig.client, client.ConfigMaps, namesake.Namespace, namesake.Name); !apierrors.IsNotFound(err) {
		t.Errorf("after the deletion: %v", err)
	}
}

func TestClientNeverReadsAMissingResourceAsAMissingObject(t *testing.T) {
	rig := newClientRig(t)
	for _, group := range []string{"absent.example.com", "jobset.x-k8s.io"} {
		kind := client.Kind[unstructured.Unstructured]{Resource: schema.GroupVersionResource{Group: group, Version: "v1alpha2", Resource: "widgets"}}
		_, getErr := client.Get(t.Context(), rig.client, kind, "default", "x")
		_, listErr := client.List(t.Context(), rig.client, kind, rig.query)
		deleteErr := client.Delete(t.Context(), rig.client, kind, client.Ref{Namespace: "default", Name: "x", UID: "1"}, client.DeleteOptions{})
		for _, err := range []error{getErr, listErr, deleteErr} {
			if !client.IsNotInstalled(err) || apierrors.IsNotFound(err) {
				t.Errorf("%s: %v", group, err)
			}
		}
	}
}

func TestClientResumesALogWithoutRepeatingLines(t *testing.T) {
	rig := newClientRig(t)
	// No kubelet breaks a connection on demand, so the proxy stands in for one.
	stamp := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC).Format(time.RFC3339)
	connections := 0
	rig.proxy.Intercept(func(request proxy.Request) proxy.Fault {
		if !strings.HasSuffix(request.Path, "/log") {
			return nil
		}
		connections++
		first := connections == 1
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprintf(w, "%s one\n%s two\n%s thr", stamp, stamp, stamp)
			if first {
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, "ee\r\n")
		}
	})
	var lines []string
	must(t, rig.client.Logs(t.Context(), client.Ref{Namespace: "default", Name: "x"}, client.LogOptions{Follow: true}, func(line client.LogLine) error {
		lines = append(lines, line.Text)
		return nil
	}))
	if !slices.Equal(lines, []string{"one", "two", "three"}) {
		t.Errorf("read %q", lines)
	}
}
