package lifecycle

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes that the rules in this file find.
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

func (p *subject) couldBeKubelet(c container) bool {
	return c.spec.LivenessProbe != nil || c.spec.StartupProbe != nil || c.spec.Lifecycle != nil && c.spec.Lifecycle.PostStart != nil
}

// killedByKubelet finds the probe or hook that ended a run. Its exit code is then a consequence.
func (p *subject) killedByKubelet(c container, run *corev1.ContainerStateTerminated) (diagnosis.Finding, bool) {
	events := p.events.of(c.Name)
	kills := events.where(func(e event) bool {
		return e.reason == "FailedPostStartHook" || e.reason == "Killing" && mentions(e.message, "failed liveness probe", "failed startup probe", "FailedPostStartHook")
	})
	during := func(e event) bool {
		return e.last.Unix() >= run.StartedAt.Unix() && (run.FinishedAt.IsZero() || e.first.Unix() <= run.FinishedAt.Unix()+1)
	}
	kill, ok := kills.where(during).newest()
	if !ok && stoppedPolitely(run) && p.events.where(func(e event) bool { return !e.warning }).total() >= eventBurst {
		if kill, ok = kills.newest(); !ok {
			kill, ok = events.reason("Unhealthy").saying("Liveness probe", "Startup probe").where(during).newest()
		}
	}
	switch {
	case !ok:
		return diagnosis.Finding{}, false
	case mentions(kill.reason+kill.message, "PostStartHook"):
		return p.postStartFailure(c), true
	}
	cause, kind, probe := CauseLivenessProbeFailed, "liveness", c.spec.LivenessProbe
	if mentions(kill.message, "startup probe") {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.spec.StartupProbe
	}
	f := p.probeFailure(cause, c, "was stopped for failing", kind, probe)
	return f.Citing(kill.evidence()).Try(p.logsCommand(c.Name, c.State.Running != nil)), true
}

func (p *subject) postStartFailure(c container) diagnosis.Finding {
	f := diagnosis.Found(CausePostStartHookFailed, "%s was stopped because its postStart hook failed", c).
		Citing(p.events.of(c.Name).reason("FailedPostStartHook").newestEvidence())
	if hooks := c.spec.Lifecycle; hooks != nil && hooks.PostStart != nil {
		f = f.Because(diagnosis.SourceSpec, "postStart: "+describeAction(corev1.ProbeHandler{
			Exec: hooks.PostStart.Exec, HTTPGet: hooks.PostStart.HTTPGet, TCPSocket: hooks.PostStart.TCPSocket}))
	}
	return f.Try(p.nodeLogCommand())
}

// examineProbes explains a container that runs and is not ready.
func (p *subject) examineProbes(c container) (diagnosis.Finding, bool) {
	cause, kind, probe := CauseReadinessProbeFailed, "readiness", c.spec.ReadinessProbe
	if c.spec.StartupProbe != nil && (c.Started == nil || !*c.Started) {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.spec.StartupProbe
	}
	started := c.State.Running.StartedAt.Time
	failing := len(p.probeEvents(c, kind).since(started)) > 0
	if probe == nil && !failing {
		return diagnosis.Finding{}, false
	}
	if !failing && p.now.Sub(started) <= firstResultDue(c, probe) {
		return diagnosis.Found(diagnosis.CauseStarting, "%s started %s ago and has yet to pass its %s probe", c, span(started, p.now), kind).
			Because(diagnosis.SourceSpec, describeProbe(kind, probe)).Try(p.waitCommand()), true
	}
	return p.probeFailure(cause, c, "runs but fails", kind, probe).Try(p.logsCommand(c.Name, false)), true
}

// firstResultDue is how long after its start a container may still be waiting for a first probe.
func firstResultDue(c container, probe *corev1.Probe) time.Duration {
	seconds := int64(probe.InitialDelaySeconds) + int64(period(probe))*int64(max(probe.SuccessThreshold, 1)+1)
	if startup := c.spec.StartupProbe; startup != nil && startup != probe {
		seconds += int64(startup.InitialDelaySeconds) + int64(period(startup))*int64(cmp.Or(startup.FailureThreshold, 3))
	}
	return time.Duration(seconds) * time.Second
}

func period(probe *corev1.Probe) int32 { return cmp.Or(probe.PeriodSeconds, 10) }

func (p *subject) probeEvents(c container, kind string) eventList {
	return p.events.of(c.Name).reason("Unhealthy").saying(kind+" probe failed", kind+" probe errored")
}

func (p *subject) probeFailure(cause diagnosis.Cause, c container, verb, kind string, probe *corev1.Probe) diagnosis.Finding {
	f := diagnosis.Found(cause, "%s %s its %s probe", c, verb, kind)
	if e, ok := p.probeEvents(c, kind).newest(); ok {
		_, output, _ := strings.Cut(e.message, ": ")
		f.Summary = text.Labelled(f.Summary, text.Clip(output, diagnosis.MaxText/2))
	}
	return f.Because(diagnosis.SourceSpec, describeProbe(kind, probe))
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
		return "exec " + text.Clip(strings.Join(h.Exec.Command, " "), diagnosis.MaxText/4)
	}
	return "no action"
}
