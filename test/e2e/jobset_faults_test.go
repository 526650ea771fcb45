package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

func init() {
	scenarios = append(scenarios,
		scenario{Name: "jobset submit", DryRun: true, Prepare: func(term *terminal) play {
			manifest := strings.Replace(jobsetManifest("js", "mock.run-for=0s"), "name: js,", "generateName: js-,", 1)
			return play{Args: []string{"jobset", "submit", "--wait", "-f", term.OnSharedNode().Write("js.yaml", manifest)}, Check: func(r result) {
				r.Prints(`^jobset/js-\w+ completed`)
				term.Kubectl("jobset", "list", "-o=name").Prints(`\Ajobset/js-\w+\n\z`)
			}}
		}},
		scenario{Name: "jobset list", ReadOnly: true, Prepare: func(term *terminal) play {
			var manifests string
			for _, name := range []string{"a", "b", "c"} {
				manifests += jobsetManifest(name, "spec=suspend: true")
			}
			term.Apply(manifests)
			return play{Args: []string{"jobset", "list", "-o=name"}, Check: func(r result) { r.Prints(`\Ajobset/a\njobset/b\njobset/c\n\z`) }}
		}},
		scenario{Name: "jobset wait", ReadOnly: true, Prepare: func(term *terminal) play {
			js := jobsetCreate(term)
			return play{Args: []string{"jobset", "wait", "js"}, Meanwhile: func() { js.end(7, "js-", 1) },
				Code: 3, Check: func(r result) { r.Prints(`pod js-w-0-0-\w+ failed first`) }}
		}},
		scenario{Name: "jobset logs", ReadOnly: true, Prepare: func(term *terminal) play {
			js := jobsetCreate(term, "mock.log=hello")
			return play{Args: []string{"jobset", "logs", "js", "-f"}, Meanwhile: func() { js.end(0, "js-", 1) },
				Check: func(r result) { r.Prints(`\A\[w-0-0\] hello\n\z`) }}
		}},
		scenario{Name: "jobset scale/pods", DryRun: true, Prepare: func(term *terminal) play {
			js := jobsetStart(term)
			before := js.pods()
			return play{Args: []string{"jobset", "scale", "js", "--pods=2", "--current-pods=1"}, Check: func(result) { js.has(1, 2, before) }}
		}},
		scenario{Name: "jobset scale/replicas", DryRun: true, Prepare: func(term *terminal) play {
			js := jobsetStart(term, "jobs=3")
			before := js.pods()
			return play{
				Args:    []string{"jobset", "scale", "js", "--replicas=2", "--current-replicas=3", "--yes"},
				GivesUp: `could not renew the lease`,
				Check: func(result) {
					// A controller that has missed the change may start a pod after the command has ended.
					eventually(term.t, "no stray pod runs", func() bool {
						now := js.pods()
						if now["js-w-2-0"] == before["js-w-2-0"] {
							term.t.Fatal("the surplus pod outlived the command")
						}
						return len(now) == 2
					})
					js.has(2, 2, before)
				},
			}
		}},
		scenario{Name: "jobset suspend", DryRun: true, Prepare: func(term *terminal) play {
			js := jobsetStart(term)
			return play{Args: []string{"jobset", "suspend", "js"}, Check: func(result) { js.has(1, 0, nil) }}
		}},
		scenario{Name: "jobset resume", DryRun: true, Prepare: func(term *terminal) play {
			js := jobsetCreate(term, "spec=suspend: true")
			return play{Args: []string{"jobset", "resume", "js"}, Check: func(result) { js.has(1, 1, nil) }}
		}},
		scenario{Name: "jobset restart", DryRun: true, Prepare: func(term *terminal) play {
			js := jobsetStart(term)
			before := js.pods()
			return play{Args: []string{"jobset", "restart", "js"}, Check: func(result) {
				js.has(1, 1, nil)
				if restarts := js.status("restarts"); restarts != 1 || cmp.Equal(js.pods(), before) {
					term.t.Errorf("want one restart and a new pod, got %d and %v", restarts, js.pods())
				}
			}}
		}},
	)
}

func TestJobSetGoneMidWait(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t))
	waiter := js.Start("jobset", "wait", "js")
	waiter.Await(`pods ready`)
	waiter.Signal(os.Interrupt)
	waiter.Wait().Exits(130).Says(`^next: kubectl jobset wait js -n `)

	// The namesake completes while the wait hears nothing, and must not pass for the original.
	proxied, via := js.Proxied()
	recreated := make(chan struct{})
	via.Intercept(always(proxy.Request.IsWatch, proxy.Before(func() {
		select {
		case <-recreated:
		case <-t.Context().Done():
		}
	}))())
	deaf, waiter := proxied.Start("jobset", "wait", "js"), js.Start("jobset", "wait", "js")
	deaf.Await(`pods ready`)
	waiter.Await(`pods ready`)
	js.Kubectl("delete", "jobset", "js", "--cascade=foreground").Exits(0)
	waiter.Wait().Exits(1).Says(`JobSet "js" was deleted before it finished`)
	js.Kubectl("jobset", "submit", "--wait", "-f", js.Write("js.yaml", jobsetManifest("js", "mock.run-for=0s"))).Exits(0)
	close(recreated)
	deaf.Wait().Exits(1).Says(`another has taken its name`)
}

// The Job's status counts a terminating pod that the command's own watch never shows.
func TestJobSetSuspendOutlastsPodsThatItsWatchMisses(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "mock.stop-delay=2s")
	eventually(t, "the pod runs", func() bool { return len(js.pods()) == 1 })
	proxied, via := js.Proxied()
	readsPods := func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/pods") }
	via.Intercept(together(
		always(func(r proxy.Request) bool { return readsPods(r) && r.IsWatch() }, proxy.Hang),
		onceOverall(readsPods, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			query := r.URL.Query()
			query.Set("labelSelector", "nothing")
			r.URL.RawQuery = query.Encode()
			server.ServeHTTP(w, r)
		}),
	)())
	proxied.Kubectl("jobset", "suspend", "js").Exits(0)
	running, err := cluster.Client.Kube.CoreV1().Pods(js.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	must(t, err)
	if len(running.Items) > 0 {
		t.Error("suspend returned while a pod was still stopping")
	}
}

// The JobSet's failure arrives, and those of its Job and pod never do.
func TestJobSetWaitNamesAFailureThatItsWatchesMiss(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t))
	proxied, via := js.Proxied()
	via.Intercept(always(func(r proxy.Request) bool { return r.IsWatch() && !strings.HasSuffix(r.Path, "/jobsets") }, proxy.Hang)())
	waiter := proxied.Start("jobset", "wait", "js")
	waiter.Await(`pods ready`)
	js.end(7, "js-", 1)
	waiter.Wait().Exits(3).Prints(`pod js-w-0-0-\w+ failed first`)
}

func TestJobSetNotInstalled(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	proxied, via := term.Proxied()
	via.Intercept(always(func(r proxy.Request) bool { return strings.Contains(r.Path, "jobset.x-k8s.io") },
		func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })())
	for _, args := range [][]string{{"list"}, {"wait", "js"}, {"scale", "js", "--pods=2"}, {"submit", "-f", term.Write("js.yaml", jobsetManifest("js"))}} {
		proxied.Kubectl(append([]string{"jobset"}, args...)...).Exits(1).Says(`\Aerror: .*does not serve jobsets.*install JobSet.*\n\z`)
	}
}

// A replacement has to write to each Job twice. Nothing else may grow with the number of objects.
func TestJobSetRequestCounts(t *testing.T) {
	t.Parallel()
	count := func(size int) map[string]int {
		js := jobsetStart(newTerminal(t), fmt.Sprint("jobs=", size))
		var others string
		for i := range size {
			others += jobsetManifest(fmt.Sprint("other", i), "spec=suspend: true")
		}
		js.Apply(others)
		js.Kubectl("jobset", "scale", "other0", "--replicas", fmt.Sprint(size), "--yes").Exits(0)
		counts := map[string]int{}
		for name, args := range map[string][]string{
			"list":     {"list"},
			"pods":     {"scale", "js", "--pods=2"},
			"replicas": {"scale", "other0", "--replicas", fmt.Sprint(size + 1), "--yes"},
		} {
			proxied, via := js.Proxied()
			proxied.Kubectl(append([]string{"jobset"}, args...)...).Exits(0)
			// Whether a watch opens before the wait ends, how often the lease is renewed and
			// whether a stall is looked into are matters of time, not of size.
			requests := slices.DeleteFunc(via.Requests(), func(r proxy.Request) bool {
				return r.IsWatch() || jobsetWrite(http.MethodPatch, "/configmaps/")(r) || strings.HasSuffix(r.Path, "/events") ||
					name == "pods" && r.Method == http.MethodGet && matches(`/(nodes|configmaps)\b`, r.Path) ||
					// Kueue's older version is tried only until another test installs Kueue.
					strings.Contains(r.Path, "kueue.x-k8s.io/v1beta1") ||
					// A replacement lists each kind once, and other tests may install some meanwhile.
					name == "replicas" && r.Method == http.MethodGet && !matches(`/(jobs|jobsets|pods|configmaps|services)\b`, r.Path)
			})
			jobWrites := len(requests) - len(slices.DeleteFunc(slices.Clone(requests), jobsetWrite(http.MethodPatch, "/jobs/")))
			if counts[name] = len(requests) - jobWrites; name == "replicas" && jobWrites != 2*size {
				t.Errorf("%d writes to %d Jobs", jobWrites, size)
			}
		}
		return counts
	}
	small, large := count(2), count(10)
	t.Log("requests:", large)
	// The old JobSet may be gone at the first look, or take a list and a second look, and a patch may
	// meet a conflict. A request for each Job would make a gap of eight.
	for _, name := range []string{"pods", "replicas"} {
		if gap := large[name] - small[name]; gap >= -2 && gap <= 2 {
			small[name] = large[name]
		}
	}
	if diff := cmp.Diff(small, large); diff != "" {
		t.Errorf("requests grow with size (-2 +10):\n%s", diff)
	}
}

func TestJobSetWaitSaysWhyItStandsStill(t *testing.T) {
	t.Parallel()
	js := jobsetCreate(newTerminal(t), "mock.fail=image-not-found")
	js.Start("jobset", "wait", "js").Await(`0/1 pods ready.*\(pod js-w-0-0-\w+: image .* does not exist`)
}
