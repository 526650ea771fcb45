package e2e

import (
	"bytes"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// jobsetWrite selects the real writes with a method whose path contains part.
func jobsetWrite(method, part string) func(proxy.Request) bool {
	return func(r proxy.Request) bool { return r.IsWrite() && r.Method == method && strings.Contains(r.Path, part) }
}

func jobsetAdoption(part string) func(proxy.Request) bool {
	return func(r proxy.Request) bool {
		return jobsetWrite(http.MethodPatch, part)(r) && bytes.Contains(r.Body, []byte(`"controller":true`))
	}
}

// jobsetInterrupt runs a command up to a request, lets that request alone through, and signals
// the command while it waits for the reply.
func jobsetInterrupt(term *terminal, at func(proxy.Request) bool, signal os.Signal, args ...string) result {
	term.t.Helper()
	proxied, via := term.Proxied()
	var chosen bool
	var landed atomic.Bool
	via.Intercept(func(r proxy.Request) proxy.Fault {
		switch {
		case chosen && signal == os.Kill:
			return proxy.Hang
		case !chosen && at(r):
			chosen = true
			return proxy.HoldReply(func() { landed.Store(true) })
		}
		return nil
	})
	command := proxied.Start(args...)
	eventually(term.t, "the command reaches the step", func() bool { return landed.Load() || command.Exited() })
	command.Signal(signal)
	res := command.Wait()
	if !landed.Load() {
		term.t.Fatalf("the command never took the step:\n%s", res)
	}
	return res
}

// The cases go through each stage together, so that their leases run out at the same time.
func TestJobSetReplaceKilledAtEachStep(t *testing.T) {
	t.Parallel()
	cases := []struct {
		step      string
		at        func(proxy.Request) bool
		jobs      int
		recreates bool

		js     jobsetRun
		args   []string
		before map[string]types.UID
		next   *running
	}{
		{step: "save the record", at: jobsetWrite(http.MethodPost, "/configmaps"), jobs: 4},
		{step: "disown a Job", at: jobsetWrite(http.MethodPatch, "/jobs/"), jobs: 2},
		{step: "delete the JobSet", at: jobsetWrite(http.MethodDelete, "/jobsets/"), jobs: 4},
		{step: "create the JobSet", at: jobsetWrite(http.MethodPost, "/jobsets"), jobs: 4},
		{step: "write the status", at: jobsetWrite(http.MethodPatch, "/status"), jobs: 2},
		{step: "adopt a Job", at: jobsetAdoption("/jobs/"), jobs: 2},
		{step: "adopt the Service", at: jobsetAdoption("/services/"), jobs: 1},
		{step: "delete a surplus Job", at: jobsetWrite(http.MethodDelete, "/jobs/"), jobs: 1},
		{step: "delete the record", at: jobsetWrite(http.MethodDelete, "/configmaps/"), jobs: 4},
		{step: "delete a Job to recreate it", at: jobsetWrite(http.MethodDelete, "/jobs/"), jobs: 2, recreates: true},
	}
	for i := range cases {
		c := &cases[i]
		c.js = jobsetCreate(newTerminal(t), "jobs=3", "spec=failurePolicy: {maxRestarts: 2}")
		c.js.Kubectl("patch", "jobset", "js", "--subresource=status", "--type=merge", "-p", `{"status":{"restarts":1,"restartsCountTowardsMax":1}}`).Exits(0)
	}
	for i := range cases {
		c := &cases[i]
		c.js.Kubectl("jobset", "wait", "js", "--for=ready").Exits(0)
		c.args, c.before = []string{"jobset", "scale", "js", "--yes", "--replicas", strconv.Itoa(c.jobs)}, c.js.pods()
		if c.recreates {
			c.args, c.before = append(c.args, "--strategy=recreate"), nil
		}
		jobsetInterrupt(c.js.terminal, c.at, os.Kill, c.args...)
		if c.step != "delete the record" {
			c.js.Kubectl("jobset", "list").Exits(0).Prints(`^js +Replacing`).Says(`finish it with: kubectl jobset scale js .*--replicas`)
			c.js.Kubectl("jobset", "why", "js").Prints(`replacement-unfinished: a scale of w from 3 Jobs`)
		}
		// Another machine: nothing but the cluster is shared with the process that died.
		elsewhere := *c.js.terminal
		elsewhere.Dir, elsewhere.Env = t.TempDir(), []string{"HOME=" + t.TempDir()}
		c.next = elsewhere.Start(c.args...)
	}
	for _, c := range cases {
		t.Log("killed after the step:", c.step)
		c.next.Wait().Exits(0)
		c.js.has(c.jobs, c.jobs, c.before)
		if restarts, counted := c.js.status("restarts"), c.js.status("restartsCountTowardsMax"); restarts != 1 || counted != 1 {
			t.Errorf("after %q the restart counts are %d and %d, want 1 and 1", c.step, restarts, counted)
		}
		c.js.end(0, "js-", c.jobs)
	}
	for _, c := range cases {
		c.js.Kubectl("jobset", "wait", "js").Exits(0).Prints(`completed after 1 restart`)
	}
}

func TestJobSetReplaceInterrupted(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	before := js.pods()
	waiter := js.Start("jobset", "wait", "js")
	waiter.Await(`2/2 pods ready`)

	jobsetInterrupt(js.terminal, jobsetWrite(http.MethodDelete, "/jobsets/"), os.Interrupt, "jobset", "scale", "js", "--replicas=3", "--yes").
		Exits(130).Says(`is unfinished; it is saved in ConfigMap jobset-replacement-js`).Says(`^next: kubectl jobset scale js -n \S+ -r w --replicas 3`)
	js.Kubectl("jobset", "why", "js").Exits(3).Prints(`was interrupted`)
	js.Kubectl("jobset", "describe", "js").Exits(0).Prints(`js-w-1 +Running`)
	js.Kubectl("jobset", "suspend", "js").Exits(1).Says(`is unfinished; finish it with`)
	js.Kubectl("jobset", "scale", "js", "--replicas=3", "--dry-run=client").Exits(0).Prints(`finishing an interrupted change`)
	js.Kubectl("jobset", "scale", "js", "--replicas=3").Exits(1).Says(`pass --yes`)

	// A different change first finishes the one that was left.
	js.Kubectl("jobset", "scale", "js", "--replicas=4", "--yes").Exits(0).Says(`this finishes a scale of w`).Prints(`from 3 Jobs of 1 pod to 4 Jobs`)
	js.has(4, 4, before)
	js.end(0, "js-", 4)
	waiter.Wait().Exits(0).Prints(`completed`)
}

func TestJobSetTwoScalers(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	before := js.pods()
	proxied, via := js.Proxied()
	release := make(chan struct{})
	via.Intercept(always(jobsetWrite(http.MethodPost, "/jobsets"), proxy.Before(func() {
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}))())
	first := proxied.Start("jobset", "scale", "js", "--replicas=3", "--yes")
	eventually(t, "the first scaler has deleted the JobSet", func() bool {
		return slices.ContainsFunc(via.Requests(), jobsetWrite(http.MethodPost, "/jobsets"))
	})
	js.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(1).Says(`is in the middle of a scale of w`)
	close(release)
	first.Wait().Exits(0)
	js.has(3, 3, before)

	// Started together, they take turns, or the later one is refused.
	a, b := js.Start("jobset", "scale", "js", "--replicas=4", "--current-replicas=3", "--yes"), js.Start("jobset", "scale", "js", "--replicas=2", "--current-replicas=3", "--yes")
	switch grown, shrunk := a.Wait(), b.Wait(); {
	case grown.Code == 0 && shrunk.Code == 1:
		js.has(4, 4, before)
	case grown.Code == 1 && shrunk.Code == 0:
		js.has(2, 2, before)
	default:
		t.Errorf("want exactly one winner:\n%s\n%s", grown, shrunk)
	}
}

func TestJobSetRejectedReplacementIsPutBack(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=3")
	before := js.pods()
	proxied, via := js.Proxied()
	create := jobsetWrite(http.MethodPost, "/jobsets")
	via.Intercept(always(func(r proxy.Request) bool { return create(r) && bytes.Contains(r.Body, []byte(`"replicas":1`)) }, proxy.Status(http.StatusForbidden))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(1).Says(`the old one was put back with 3 Jobs`)
	js.has(3, 3, before)

	// If the old one is rejected too, the record is all that is left of it, and must stay.
	via.Intercept(always(create, proxy.Status(http.StatusForbidden))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=1", "--yes").Exits(1).Says(`could not be put back`).Says(`saved in ConfigMap`)
	js.Kubectl("jobset", "scale", "js", "--replicas=1", "--current-replicas=3", "--yes").Exits(0)
	js.has(1, 1, before)

	// An edit that slips in before the deletion must not be lost with the old JobSet.
	via.Intercept(onceOverall(jobsetWrite(http.MethodDelete, "/jobsets/"), proxy.Before(func() {
		_, err := cluster.Client.Dynamic.Resource(jobsetResource).Namespace(js.Namespace).
			Patch(t.Context(), "js", types.MergePatchType, []byte(`{"spec":{"ttlSecondsAfterFinished":60}}`), metav1.PatchOptions{})
		if err != nil {
			t.Error(err)
		}
	}))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(1).Says(`someone else changed it`)
	js.has(1, 1, before)

	// A Service that may not change hands is found out before the first write.
	via.Intercept(always(func(r proxy.Request) bool {
		return r.Method == http.MethodPatch && strings.Contains(r.Path, "/services/")
	}, proxy.Status(http.StatusForbidden))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(1).Says(`would reject the change of owner`)

	// A refused deletion leaves no record behind.
	via.Intercept(always(jobsetWrite(http.MethodDelete, "/jobsets/"), proxy.Status(http.StatusForbidden))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(1).Says(`left as it is`)
	js.has(1, 1, before)

	// A JobSet that someone deletes while its Jobs are being released stays deleted, until the command is run again.
	before = js.pods()
	via.Intercept(onceOverall(jobsetWrite(http.MethodPatch, "/jobs/"), proxy.Before(func() {
		orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
		if err := cluster.Client.Dynamic.Resource(jobsetResource).Namespace(js.Namespace).Delete(t.Context(), "js", orphan); err != nil {
			t.Error(err)
		}
	}))())
	proxied.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(1).Says(`someone else deleted JobSet "js"`)
	js.Eventually(`\A\z`, "get", "jobsets", "-o=name")
	js.Kubectl("jobset", "scale", "js", "--replicas=2", "--yes").Exits(0)
	js.has(2, 2, before)
}

// The request of a process that was taken for dead must not delete a JobSet that has no record any more.
func TestJobSetLateDeleteIsFencedOff(t *testing.T) {
	t.Parallel()
	js := jobsetStart(newTerminal(t), "jobs=2")
	before, uid := js.pods(), js.get().GetUID()
	proxied, via := js.Proxied()
	remove := jobsetWrite(http.MethodDelete, "/jobsets/")
	via.Intercept(always(remove, proxy.Hang)())
	command := proxied.Start("jobset", "scale", "js", "--replicas=3", "--yes")
	eventually(t, "the deletion is in flight", func() bool { return slices.ContainsFunc(via.Requests(), remove) })
	command.Signal(os.Interrupt)
	command.Wait().Exits(130)

	js.Kubectl("jobset", "scale", "js", "--replicas=2").Exits(0).Prints(`already has 2 Jobs`)
	late := via.Requests()[slices.IndexFunc(via.Requests(), remove)]
	var code int
	cluster.Client.Kube.CoreV1().RESTClient().Delete().AbsPath(late.Path).SetHeader("Content-Type", late.Header.Get("Content-Type")).
		Body(late.Body).Do(t.Context()).StatusCode(&code)
	if code != http.StatusConflict || js.get().GetUID() != uid {
		t.Errorf("the late deletion got %d, want a conflict", code)
	}
	js.has(2, 2, before)
}
