package mock

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// longestResize is well within the time that the node allows a call.
const longestResize = time.Minute

// script is what one attempt does.
type script struct {
	StartDelay time.Duration `json:"startDelay,omitempty"`
	// RunFor is nil for a container that runs until it is stopped.
	RunFor      *time.Duration `json:"runFor,omitempty"`
	StopDelay   time.Duration  `json:"stopDelay,omitempty"`
	ExitCode    int32          `json:"exitCode,omitempty"`
	Log         string         `json:"log,omitempty"`
	LogInterval time.Duration  `json:"logInterval,omitempty"`
	Fail        string         `json:"fail,omitempty"`
	NanoCores   uint64         `json:"nanoCores,omitempty"`
	MemoryBytes uint64         `json:"memoryBytes,omitempty"`
	// HasReadinessProbe leaves a readiness failure to the pod's own probe.
	HasReadinessProbe bool `json:"hasReadinessProbe,omitempty"`
	StdinOnce         bool `json:"stdinOnce,omitempty"`
	Turn              int  `json:"turn,omitempty"`

	failAttempts int
	resizeDelay  time.Duration
}

// keys maps each key of an annotation or a rule to the parser that applies it. The comments become the manual's.
var keys = map[string]func(s *script, value string) error{
	// Stays in ContainerCreating this long.
	"start-delay": func(s *script, v string) (err error) { s.StartDelay, err = text.ParseDuration(v); return err },
	// Takes this long to answer SIGTERM. It exits 143, or 137 if the grace period ends first.
	"stop-delay": func(s *script, v string) (err error) { s.StopDelay, err = text.ParseDuration(v); return err },
	// Leaves this time between the lines of its log.
	"log-interval": func(s *script, v string) (err error) { s.LogInterval, err = text.ParseDuration(v); return err },
	// Writes this log. A changed log is added to what was written.
	"log": func(s *script, v string) error { s.Log = v; return nil },
	// Reports this CPU usage, in place of its request.
	"cpu": func(s *script, v string) (err error) { s.NanoCores, err = parseAmount(v, resource.Nano); return err },
	// Reports this memory usage, in place of its request.
	"memory": func(s *script, v string) (err error) { s.MemoryBytes, err = parseAmount(v, 0); return err },
	// Exits this long after its start, or at once if that has passed.
	"run-for": func(s *script, v string) error {
		d, err := text.ParseDuration(v)
		s.RunFor = &d
		return err
	},
	// Takes this long, up to a minute, to be resized.
	"resize-delay": func(s *script, v string) (err error) {
		if s.resizeDelay, err = text.ParseDuration(v); err == nil && s.resizeDelay > longestResize {
			return fmt.Errorf("%q is longer than %s", v, text.Duration(longestResize))
		}
		return err
	},
	// Exits with this code; at once, unless run-for is set.
	"exit-code": func(s *script, v string) error {
		code, err := strconv.ParseUint(v, 10, 8)
		if err != nil {
			return fmt.Errorf("%q is not an exit code from 0 to 255", v)
		}
		s.ExitCode = int32(code)
		s.end()
		return nil
	},
	// Fails in the named way.
	"fail": func(s *script, v string) error {
		if _, ok := failures[v]; !ok {
			return fmt.Errorf("%q is not one of %s", v, strings.Join(slices.Sorted(maps.Keys(failures)), ", "))
		}
		s.Fail = v
		return nil
	},
	// Applies fail and exit-code to this many runs only.
	"fail-attempts": func(s *script, v string) (err error) {
		if s.failAttempts, err = strconv.Atoi(v); err != nil || s.failAttempts < 1 {
			return fmt.Errorf("%q is not a number above 0", v)
		}
		return nil
	},
}

func parseAmount(value string, scale resource.Scale) (uint64, error) {
	q, err := resource.ParseQuantity(value)
	if err != nil || q.Sign() < 0 {
		return 0, fmt.Errorf("%q is not a quantity such as 250m or 64Mi", value)
	}
	return uint64(max(q.ScaledValue(scale), 0)), nil
}

// end makes the container exit, at once unless it has a run time.
func (s *script) end() {
	if s.RunFor == nil {
		s.RunFor = new(time.Duration)
	}
}

// checkValue checks a KEY or KEY.CONTAINER, and its value.
func checkValue(written, value string) error {
	key, _, _ := strings.Cut(written, ".")
	apply, known := keys[key]
	if !known {
		return fmt.Errorf("the mock knows only %s", strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
	}
	return apply(&script{}, value)
}
