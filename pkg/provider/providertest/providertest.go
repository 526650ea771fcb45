// Package providertest checks that a provider keeps the promises of
// [provider.Provider], and of the optional interfaces that it implements.
//
//	func TestConformance(t *testing.T) {
//		providertest.Run(t, providertest.Config{Open: open, Image: "busybox"})
//	}
//
// The suite needs the backend but no cluster.
package providertest

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Config describes the provider under test.
type Config struct {
	// Open returns a new provider on the same backend each time it is called.
	// The suite closes it if it is an io.Closer.
	Open func(t *testing.T, owner string) provider.Provider
	// Image has /bin/sh, sleep and printf.
	Image string
	// Customize, if set, adjusts each pod before it is started.
	Customize func(*corev1.Pod)
	// AbruptStop says that the backend kills a container without sending SIGTERM first.
	AbruptStop bool
	// Simulate is for a provider that runs no process. It makes the pod's
	// container behave as described. Cases that need a shell are left out.
	Simulate func(*corev1.Pod, Behavior)
	// Patience bounds each wait. The default is three minutes.
	Patience time.Duration
}

// Behavior is what a test's container does.
type Behavior struct {
	// Output is written to stdout at once.
	Output string
	// Then it runs until it is stopped if Lingers is set, and otherwise exits with ExitCode.
	Lingers  bool
	ExitCode int
}

// Run runs every case that applies, each as a parallel subtest with an owner of its own.
func Run(t *testing.T, config Config) {
	if config.Patience == 0 {
		config.Patience = 3 * time.Minute
	}
	sample := newFixture(t, config).provider
	shell := config.Simulate == nil

	// The group keeps Run from returning, and the backend from being stopped, before the cases end.
	t.Run("conformance", func(t *testing.T) {
		for _, c := range []struct {
			name    string
			applies bool
			run     func(*fixture)
		}{
			{"reports capacity", true, reportsCapacity},
			{"reports exit codes", true, reportsExitCodes},
			{"starts once", true, startsOnce},
			{"keeps namesakes apart", true, keepsNamesakesApart},
			{"keeps owners apart", true, keepsOwnersApart},
			{"stops and keeps the log", true, stopsAndKeepsLog},
			{"removes what runs", true, removesWhatRuns},
			{"tolerates unknown attempts", true, toleratesUnknownAttempts},
			{"tails and follows logs", true, tailsAndFollowsLogs},
			{"survives a restart", !is[provider.Simulator](sample), survivesRestart},
			{"passes text byte for byte", shell, passesTextExactly},
			{"logs stderr", shell, logsStderr},
			{"fails a missing command", shell, failsMissingCommand},
			{"sends SIGTERM first", shell && !config.AbruptStop, sendsSIGTERMFirst},
			{"kills after the grace period", shell, killsAfterGrace},
			{"execs", is[provider.Execer](sample), runsExec},
			{"manages sandboxes", is[provider.Sandboxer](sample), managesSandboxes},
			{"writes volumes", is[provider.VolumeWriter](sample) && is[provider.Execer](sample), writesVolumes},
			{"reports usage", is[provider.UsageReporter](sample), reportsUsage},
			{"notifies", is[provider.Notifier](sample), notifiesOfChanges},
			{"attaches", is[provider.Attacher](sample), attaches},
			{"fails to forward to a closed port", is[provider.PortForwarder](sample), failsToForwardToAClosedPort},
			{"resizes in place", is[provider.Resizer](sample), resizesInPlace},
			{"starts ephemeral containers", is[provider.EphemeralStarter](sample), startsEphemeralContainers},
			{"takes edits", is[provider.PodUpdater](sample), takesEdits},
		} {
			if c.applies {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					c.run(newFixture(t, config))
				})
			}
		}
	})
}
