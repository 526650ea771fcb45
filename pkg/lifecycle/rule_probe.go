package lifecycle

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// eventBurst is how many events of one type the kubelet sends about a pod before it slows to one
// in five minutes. From then on an event can look stale while what it reports goes on.
const eventBurst = 25

func (p *subject) couldBeKubelet(c container) bool {
	return c.spec.LivenessProbe != nil || c.spec.StartupProbe != nil || c.spec.Lifecycle != nil && c.spec.Lifecycle.PostStart != nil
}

// killedByKubelet finds the probe or hook that ended a run. Its exit code is then a consequence.
func (p *subject) killedByKubelet(c container, run *corev1.ContainerStateTerminated) (Finding, bool) {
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
		return Finding{}, false
	case mentions(kill.reason+kill.message, "PostStartHook"):
		return p.postStartFailure(c), true
	}
	cause, kind, probe := CauseLivenessProbeFailed, "liveness", c.spec.LivenessProbe
	if mentions(kill.message, "startup probe") {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.spec.StartupProbe
	}
	f := p.probeFailure(cause, c, "was stopped for failing", kind, probe)
	return f.citing(kill).try(p.logsCommand(c.Name, c.State.Running != nil)), true
}

func (p *subject) postStartFailure(c container) Finding {
	f := newFinding(CausePostStartHookFailed, "%s was stopped because its postStart hook failed", c).
		citingNewest(p.events.of(c.Name).reason("FailedPostStartHook"))
	if hooks := c.spec.Lifecycle; hooks != nil && hooks.PostStart != nil {
		f = f.because(SourceSpec, "postStart: "+describeAction(corev1.ProbeHandler{
			Exec: hooks.PostStart.Exec, HTTPGet: hooks.PostStart.HTTPGet, TCPSocket: hooks.PostStart.TCPSocket}))
	}
	return f.try(p.nodeLogCommand())
}

// examineProbes explains a container that runs and is not ready.
func (p *subject) examineProbes(c container) (Finding, bool) {
	cause, kind, probe := CauseReadinessProbeFailed, "readiness", c.spec.ReadinessProbe
	if c.spec.StartupProbe != nil && (c.Started == nil || !*c.Started) {
		cause, kind, probe = CauseStartupProbeFailed, "startup", c.spec.StartupProbe
	}
	started := c.State.Running.StartedAt.Time
	failing := len(p.probeEvents(c, kind).since(started)) > 0
	if probe == nil && !failing {
		return Finding{}, false
	}
	if !failing && p.now.Sub(started) <= firstResultDue(c, probe) {
		return newFinding(CauseStarting, "%s started %s ago and has yet to pass its %s probe", c, span(started, p.now), kind).
			because(SourceSpec, describeProbe(kind, probe)).try(p.waitCommand()), true
	}
	return p.probeFailure(cause, c, "runs but fails", kind, probe).try(p.logsCommand(c.Name, false)), true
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

func (p *subject) probeFailure(cause Cause, c container, verb, kind string, probe *corev1.Probe) Finding {
	f := newFinding(cause, "%s %s its %s probe", c, verb, kind)
	if e, ok := p.probeEvents(c, kind).newest(); ok {
		_, output, _ := strings.Cut(e.message, ": ")
		f.Summary = labelled(f.Summary, clip(output, maxText/2))
	}
	return f.because(SourceSpec, describeProbe(kind, probe))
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
		return "exec " + clip(strings.Join(h.Exec.Command, " "), maxText/4)
	}
	return "no action"
}
