package containers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a container that fails the kubelet's checks.
var (
	CausePostStartHookFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "post-start-hook-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "Its `postStart` hook failed",
		Fix:     "Run the hook by hand; its output is only in the kubelet's log",
	})
	CauseLivenessProbeFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "liveness-probe-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "The kubelet stopped it for failing its liveness probe",
		Fix:     "Correct the probe, or add a startup probe",
	})
	CauseStartupProbeFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "startup-probe-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "Its startup probe does not pass",
		Fix:     "Correct the probe, or raise `failureThreshold`",
	})
	CauseReadinessProbeFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "readiness-probe-failed", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "It runs, and its readiness probe fails",
		Fix:     "Check the port, the path and what the program needs",
	})
)

// eventBurst is how many events of one type the kubelet sends about a pod before it slows to one
// in five minutes. From then on an event can look stale while what it reports goes on.
const eventBurst = 25

// kubeletMayStop reports whether the container has a probe or hook for whose failure the kubelet stops it.
func kubeletMayStop(c evidence.Container) bool {
	return c.Spec.LivenessProbe != nil || c.Spec.StartupProbe != nil || c.HasPostStart()
}

// killedByKubelet finds the probe or hook that ended a run. Its exit code is then a consequence.
func killedByKubelet(p *evidence.Subject, c evidence.Container, run *corev1.ContainerStateTerminated) (diagnosis.Finding, bool) {
	events := p.Events.Of(c.Name)
	kills := events.Where(func(e evidence.Event) bool {
		return e.Reason == "FailedPostStartHook" ||
			e.Reason == "Killing" &&
				errtext.Mentions(e.Message, "failed liveness probe", "failed startup probe", "FailedPostStartHook")
	})
	during := func(e evidence.Event) bool {
		return e.Last.Unix() >= run.StartedAt.Unix() &&
			(run.FinishedAt.IsZero() || e.First.Unix() <= run.FinishedAt.Unix()+1)
	}
	kill, ok := kills.Where(during).Newest()
	throttled := p.Events.Total()-p.Events.Warnings().Total() >= eventBurst
	if !ok && evidence.StoppedPolitely(run) && throttled {
		kill, ok = kills.Newest()
		if !ok {
			kill, ok = events.WithReason("Unhealthy").Saying("Liveness probe", "Startup probe").Where(during).Newest()
		}
	}
	switch {
	case !ok:
		return diagnosis.Finding{}, false
	case errtext.Mentions(kill.Reason+kill.Message, "PostStartHook"):
		return postStartFailure(p, c), true
	}
	cause, kind, probe := CauseLivenessProbeFailed, "liveness", c.Spec.LivenessProbe
	if errtext.Mentions(kill.Message, "startup probe") {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.Spec.StartupProbe
	}
	// A container that is being stopped fails its probe in other words than those that it was stopped for.
	failure := commonest(probeEvents(p, c, kind))
	f := diagnosis.Found(cause, "%s was stopped for failing its %s probe", c, kind).Saying(probeOutput(failure)).
		Because(diagnosis.SourceSpec, describeProbe(kind, probe)).Citing(kill.Evidence())
	return withComplaint(f, logtext.Explain(runLog(p, c, run))).Try(endedLogsCommand(p, c)), true
}

func postStartFailure(p *evidence.Subject, c evidence.Container) diagnosis.Finding {
	f := diagnosis.Found(CausePostStartHookFailed,
		"%s was stopped because its postStart hook failed (FailedPostStartHook)", c)
	e, _ := p.Events.Of(c.Name).WithReason("FailedPostStartHook").Newest()
	output := errtext.After(strings.TrimPrefix(e.Message, "PostStartHook failed"), "failed - error: ")
	if hook := ptr.Deref(c.Spec.Lifecycle, corev1.Lifecycle{}).PostStart; hook != nil {
		action := describeAction(corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket})
		f = f.Because(diagnosis.SourceSpec, "postStart: "+action)
		output = cmp.Or(output, action)
	}
	return f.Saying(output).Citing(e.Evidence()).Try(p.NodeLogCommand())
}

// examineProbes explains a container that runs and is not ready.
func examineProbes(p *evidence.Subject, c evidence.Container) (diagnosis.Finding, bool) {
	cause, kind, probe := CauseReadinessProbeFailed, "readiness", c.Spec.ReadinessProbe
	if c.Spec.StartupProbe != nil && !ptr.Deref(c.Started, false) {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.Spec.StartupProbe
	}
	started := c.State.Running.StartedAt.Time
	failures := probeEvents(p, c, kind)
	failing := len(failures.Since(started)) > 0
	if probe == nil && !failing {
		return diagnosis.Finding{}, false
	}
	if !failing && p.Now.Sub(started) <= firstResultDue(c, probe) {
		const summary = "%s started %s ago and has yet to pass its %s probe"
		return diagnosis.Found(diagnosis.CauseStarting, summary, c, evidence.Span(started, p.Now), kind).
			Because(diagnosis.SourceSpec, describeProbe(kind, probe)).Try(p.WaitCommand()), true
	}
	failure, _ := failures.Newest()
	f := diagnosis.Found(cause, "%s runs but fails its %s probe", c, kind).Saying(probeOutput(failure)).
		Because(diagnosis.SourceSpec, describeProbe(kind, probe))
	return withComplaint(f, logtext.Explain(p.Log(c.Name, evidence.Current))).
		Try(p.LogsCommand(c.Name, evidence.Current)), true
}

// firstResultDue is how long after its start a container may still be waiting for a first probe.
func firstResultDue(c evidence.Container, probe *corev1.Probe) time.Duration {
	seconds := int64(probe.InitialDelaySeconds) + int64(period(probe))*int64(max(probe.SuccessThreshold, 1)+1)
	if startup := c.Spec.StartupProbe; startup != nil && startup != probe {
		seconds += int64(startup.InitialDelaySeconds) + int64(period(startup))*int64(cmp.Or(startup.FailureThreshold, 3))
	}
	return time.Duration(seconds) * time.Second
}

func period(probe *corev1.Probe) int32 { return cmp.Or(probe.PeriodSeconds, 10) }

func probeEvents(p *evidence.Subject, c evidence.Container, kind string) evidence.Events {
	return p.Events.Of(c.Name).WithReason("Unhealthy").Saying(kind+" probe failed", kind+" probe errored")
}

// commonest returns the event that occurred most often, and the newest if none occurred more often than that.
func commonest(events evidence.Events) evidence.Event {
	most, _ := events.Newest()
	for _, e := range events {
		if e.Count > most.Count {
			most = e
		}
	}
	return most
}

func probeOutput(failure evidence.Event) string {
	_, output, _ := strings.Cut(failure.Message, ": ")
	return errtext.Fit(output, diagnosis.MaxText/2)
}

func describeProbe(kind string, probe *corev1.Probe) string {
	if probe == nil {
		return ""
	}
	return fmt.Sprintf("%sProbe: %s every %ds, timeout %ds, failureThreshold %d", kind, describeAction(probe.ProbeHandler),
		period(probe), cmp.Or(probe.TimeoutSeconds, 1), cmp.Or(probe.FailureThreshold, 3))
}

func describeAction(h corev1.ProbeHandler) string {
	switch {
	case h.HTTPGet != nil:
		return "GET :" + h.HTTPGet.Port.String() + h.HTTPGet.Path
	case h.TCPSocket != nil:
		return "TCP :" + h.TCPSocket.Port.String()
	case h.GRPC != nil:
		return fmt.Sprintf("gRPC :%d", h.GRPC.Port)
	case h.Exec != nil:
		return "exec " + text.Clip(strings.Join(secrets.Args(h.Exec.Command), " "), diagnosis.MaxText/4)
	}
	return "no action"
}
