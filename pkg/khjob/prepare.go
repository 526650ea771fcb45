package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// Launch is a validated run that is ready to start.
type Launch struct {
	// check has the run's own name.
	check   *check.Check
	backend backend.Backend
	terms   backend.Terms
	// obstacle says why the run's node cannot run it.
	obstacle string
}

// Object is the khjob, HealthCheck or Job that the run would be.
func (l Launch) Object() (*unstructured.Unstructured, error) {
	return l.backend.Object(l.check, l.terms)
}

// Traits are those of the backend that is to run it.
func (l Launch) Traits() backend.Traits { return l.backend.Traits() }

// unstarted is the run while it has no object, with that verdict.
func (l Launch) unstarted(verdict Verdict, cause diagnosis.Cause, summary string) *CheckRun {
	run := newCheckRun(&backend.Run{
		API: l.Traits().API, Kind: l.Traits().Runs, Meta: new(l.check.Metadata()), Node: l.check.Pod.NodeName,
	})
	run.conclude(backend.Outcome{Verdict: verdict, Cause: cause, Summary: summary}, time.Time{})
	return run
}

// PrepareOptions tune Prepare.
type PrepareOptions struct {
	// SkipServer leaves out the API server's dry run, which finds the fields that the CRD would drop.
	SkipServer bool
	// ByExitCode takes a checker's exit for its report. Such a check always runs as a Job.
	ByExitCode bool
	// ReceiverImage is the busybox that takes the report where there is no operator.
	ReceiverImage string
	// Nodes, if there are any, each get a run of every check.
	Nodes []*corev1.Node
}

// Prepare validates all checks and gives each a run with a fresh name. It changes nothing.
func (k *Cluster) Prepare(ctx context.Context, checks []*check.Check, opts PrepareOptions) ([]Launch, error) {
	terms := backend.Terms{StartTimeout: k.opts.StartTimeout, ByExitCode: opts.ByExitCode, ReceiverImage: opts.ReceiverImage}
	var launches []Launch
	for _, c := range checks {
		chosen, err := k.backendFor(c, opts)
		if err := cmp.Or(err, c.Validate()); err != nil {
			return nil, err
		}
		launch := Launch{check: c.Once(), backend: chosen, terms: terms}
		if err := launch.try(ctx, opts); err != nil {
			return nil, c.Problem(err)
		}
		if len(opts.Nodes) == 0 {
			launches = append(launches, launch)
		} else {
			launches = append(launches, launch.onEach(c, opts.Nodes)...)
		}
	}
	return launches, nil
}

func (k *Cluster) backendFor(c *check.Check, opts PrepareOptions) (backend.Backend, error) {
	switch {
	case opts.ByExitCode && k.opts.API != "" && k.opts.API != None:
		return nil, errors.New("a verdict by exit code needs --api none, since Kuberhealthy takes only reports")
	case opts.ByExitCode || k.opts.API == None || len(k.operators) == 0:
		return k.jobs, nil
	case len(k.operators) == 1:
		return k.operators[0], nil
	case k.operatorOf(c.Original) != nil:
		return k.operatorOf(c.Original), nil
	}
	return nil, ErrBothAPIs
}

var unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)

// try builds the run's object, and has the server check it in a dry run.
func (l Launch) try(ctx context.Context, opts PrepareOptions) error {
	if _, err := l.Object(); err != nil || opts.SkipServer {
		return err
	}
	l.terms.DryRun = client.DryRunServer
	_, err := l.backend.Start(ctx, l.check, l.terms)
	if !apierrors.IsBadRequest(err) {
		return err
	}
	var fields []string
	for _, match := range unknownField.FindAllStringSubmatch(err.Error(), -1) {
		fields = append(fields, match[1])
	}
	if len(fields) == 0 || l.Traits().API == None {
		return err
	}
	return fmt.Errorf("the CRD of Kuberhealthy %s would drop %s, and the check would run differently: remove that from the pod",
		l.Traits().API, strings.Join(fields, ", "))
}
