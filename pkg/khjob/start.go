package khjob

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Launch is a validated run that is ready to start.
type Launch struct {
	// Object is the khjob or HealthCheck that Start creates.
	Object *unstructured.Unstructured

	API API
}

// PrepareOptions tune Prepare.
type PrepareOptions struct {
	// SkipServer leaves out the API server's dry run, which finds the fields that the CRD would drop.
	SkipServer bool
}

// Prepare validates all checks and gives each a run with a fresh name. It changes nothing.
func (k *Cluster) Prepare(ctx context.Context, checks []*Check, opts PrepareOptions) ([]Launch, error) {
	var launches []Launch
	for _, check := range checks {
		api := check.servedBy
		if len(k.apis) == 1 {
			api = k.apis[0]
		} else if api == "" {
			return nil, ErrBothAPIs
		}
		if err := check.validate(api); err != nil {
			return nil, err
		}
		object, err := check.runObject(api)
		if err != nil {
			return nil, check.problem(err)
		}
		launch := Launch{Object: object, API: api}
		if !opts.SkipServer {
			if _, err := k.create(ctx, launch, client.DryRunServer); err != nil {
				return nil, check.problem(explainRefusal(api, err))
			}
		}
		launches = append(launches, launch)
	}
	return launches, nil
}

var unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)

func explainRefusal(api API, err error) error {
	var fields []string
	for _, match := range unknownField.FindAllStringSubmatch(err.Error(), -1) {
		fields = append(fields, match[1])
	}
	if len(fields) == 0 || !apierrors.IsBadRequest(err) {
		return err
	}
	return fmt.Errorf("the CRD of Kuberhealthy %s would drop %s, and the check would run differently: remove that from the pod",
		api, strings.Join(fields, ", "))
}

// createGrace is how long a create may outlive its context.
const createGrace = 5 * time.Second

// Start creates the runs in order. With an error it returns those that it has started, which the
// caller should Remove or Wait for: a HealthCheck repeats until it is removed.
func (k *Cluster) Start(ctx context.Context, launches []Launch) ([]*CheckRun, error) {
	// A create that is cut short may still succeed, and nobody would know of the run.
	lasting, cancel := outlasting(ctx, createGrace)
	defer cancel()
	var runs []*CheckRun
	for _, launch := range launches {
		if err := ctx.Err(); err != nil {
			return runs, err
		}
		r, err := k.create(lasting, launch, client.DryRunNone)
		if err != nil && lasting.Err() != nil {
			return runs, fmt.Errorf("%s may or may not have been created: %w", launch.Object.GetName(), ctx.Err())
		}
		if err != nil {
			return runs, fmt.Errorf("starting %s: %w", launch.Object.GetName(), err)
		}
		run := judge(r, k.moment())
		// After a lost reply the run may be found already over, and the object alone cannot say how.
		if run.Verdict.Over() {
			if r, err = k.reread(lasting, r, partial); err != nil {
				return append(runs, run), fmt.Errorf("reading %s: %w", run.Name, err)
			}
			run = judge(r, k.moment())
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (k *Cluster) create(ctx context.Context, launch Launch, dryRun client.DryRun) (r record, err error) {
	opts := client.CreateOptions{DryRun: dryRun, FreshName: true}
	switch launch.API {
	case V2:
		r.job, err = client.Create(ctx, k.client, jobs, launch.Object, opts)
	case V3:
		r.healthCheck, err = client.Create(ctx, k.client, healthChecks, launch.Object, opts)
	default:
		err = errors.New("a Launch must come from Prepare")
	}
	return r, err
}

// outlasting is a context that ends a little after ctx.
func outlasting(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}
