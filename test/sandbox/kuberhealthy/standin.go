package kuberhealthy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/cache"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
)

const v3Finalizer = "kuberhealthy.io/healthcheck"

var errRunOver = errors.New("invalid or expired")

type v3Spec struct {
	PodSpec          corev1.PodTemplateSpec `json:"podSpec"`
	Timeout          *metav1.Duration       `json:"timeout"`
	RunInterval      *metav1.Duration       `json:"runInterval"`
	ExtraLabels      map[string]string      `json:"extraLabels"`
	ExtraAnnotations map[string]string      `json:"extraAnnotations"`
}

type v3Status struct {
	CurrentUUID     string   `json:"currentUUID"`
	OK              bool     `json:"ok"`
	Errors          []string `json:"errors,omitempty"`
	SuccessCount    int64    `json:"successCount,omitempty"`
	FailureCount    int64    `json:"failureCount,omitempty"`
	LastRunUnix     int64    `json:"lastRunUnix,omitempty"`
	LastOKUnix      int64    `json:"lastOKUnix,omitempty"`
	LastFailureUnix int64    `json:"lastFailureUnix,omitempty"`
}

func (s *v3Status) record(errs []string) {
	if s.OK, s.Errors = len(errs) == 0, errs; s.OK {
		s.SuccessCount, s.LastOKUnix = s.SuccessCount+1, time.Now().Unix()
	} else {
		s.FailureCount, s.LastFailureUnix = s.FailureCount+1, time.Now().Unix()
	}
}

// standIn runs HealthChecks as Kuberhealthy 3.0.13 does: all of them when it starts, and each
// again every runInterval, whatever singleRunOnly says. It has no reaper and no status page.
type standIn struct {
	*cluster
	checks cache.SharedInformer
	// starting keeps the handler and the scheduler from starting one check twice.
	starting sync.Mutex
}

func (s *standIn) start(ctx context.Context) (err error) {
	if s.checks, err = s.informOn(ctx, HealthChecks); err != nil {
		return err
	}
	releaseIfDeleted := func(item any) bool {
		check := item.(*unstructured.Unstructured)
		if check.GetDeletionTimestamp() != nil {
			s.complain(s.release(ctx, check))
		}
		return check.GetDeletionTimestamp() != nil
	}
	_, err = s.checks.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			if !releaseIfDeleted(item) {
				s.complain(s.adopt(ctx, item.(*unstructured.Unstructured)))
			}
		},
		UpdateFunc: func(_, item any) { releaseIfDeleted(item) },
	})
	s.workers.Go(func() {
		for delay := time.Second; sleep.For(ctx, delay); {
			delay = max(s.schedule(ctx), time.Second)
		}
	})
	return err
}

func (s *standIn) adopt(ctx context.Context, check *unstructured.Unstructured) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	err := s.update(ctx, HealthChecks, cache.MetaObjectToName(check), func(object *unstructured.Unstructured) error {
		if !slices.Contains(object.GetFinalizers(), v3Finalizer) {
			object.SetFinalizers(append(object.GetFinalizers(), v3Finalizer))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.run(ctx, check)
}

// schedule starts the checks that are due, and returns how long to sleep: until the nearest due
// time that lies ahead. A check that overruns its interval has none, and nothing ends the sleep early.
func (s *standIn) schedule(ctx context.Context) (sleep time.Duration) {
	s.starting.Lock()
	defer s.starting.Unlock()
	list, err := s.dynamic.Resource(HealthChecks).Namespace(s.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0
	}
	started := false
	for _, check := range list.Items {
		spec, status := v3Spec{}, v3Status{}
		adopted := slices.Contains(check.GetFinalizers(), v3Finalizer)
		if !adopted || errors.Join(decodeField(&check, "spec", &spec), decodeField(&check, "status", &status)) != nil {
			continue
		}
		interval := cmp.Or(spec.RunInterval, &metav1.Duration{Duration: 10 * time.Minute}).Duration
		remaining := interval - time.Since(time.Unix(status.LastRunUnix, 0))
		if remaining > 0 && (sleep == 0 || remaining < sleep) {
			sleep = remaining
		}
		if remaining <= 0 && status.CurrentUUID == "" {
			s.complain(s.run(ctx, &check))
			started = true
		}
	}
	if started {
		return 0
	}
	return sleep
}

// run starts one run, and times it out unless a report ends it first.
func (s *standIn) run(ctx context.Context, check *unstructured.Unstructured) error {
	var spec v3Spec
	if err := decodeField(check, "spec", &spec); err != nil {
		return err
	}
	timeout := cmp.Or(spec.Timeout, &metav1.Duration{Duration: 30 * time.Second}).Duration
	name, id, started := cache.MetaObjectToName(check), string(uuid.NewUUID()), time.Now()
	if err := s.writeStatus(ctx, name, "", func(status *v3Status) { status.CurrentUUID = id }); err != nil {
		return err
	}
	pod := s.checkerPod(check, spec, id, started.Add(timeout))
	if _, err := s.kube.CoreV1().Pods(name.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return s.fail(ctx, name, id, "failed to create check pod: "+err.Error())
	}
	s.workers.Go(func() {
		if !sleep.For(ctx, timeout+2*time.Second) {
			return
		}
		message := fmt.Sprintf("check run %s timed out after %s (started at %s)", id, timeout, started.UTC().Format(time.RFC3339))
		if err := s.fail(ctx, name, id, message); !errors.Is(err, errRunOver) {
			s.complain(err)
		}
	})
	return s.writeStatus(ctx, name, "", func(status *v3Status) { status.LastRunUnix = started.Unix() })
}

// fail takes two writes: the error, then the end of the run.
func (s *standIn) fail(ctx context.Context, name cache.ObjectName, id, message string) error {
	if err := s.writeStatus(ctx, name, id, func(status *v3Status) { status.record([]string{message}) }); err != nil {
		return err
	}
	return s.writeStatus(ctx, name, id, func(status *v3Status) { status.CurrentUUID = "" })
}

func (s *standIn) checkerPod(check *unstructured.Unstructured, spec v3Spec, id string, deadline time.Time) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec.PodSpec.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name:   check.GetName() + "-" + id[:5],
		Labels: merged(spec.PodSpec.Labels, spec.ExtraLabels, map[string]string{"healthcheck": check.GetName(), v3RunLabel: id}),
		Annotations: merged(spec.PodSpec.Annotations, spec.ExtraAnnotations, map[string]string{
			"createdBy": "kuberhealthy", v3RunLabel: id, "kuberhealthyCheckName": check.GetName(),
		}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(check, check.GroupVersionKind())},
	}}
	s.addCheckerEnv(pod.Spec.InitContainers, id, deadline)
	s.addCheckerEnv(pod.Spec.Containers, id, deadline)
	return pod
}

func (s *standIn) accept(ctx context.Context, id string, report report) error {
	// One unreadable HealthCheck breaks the lookup for all.
	for _, item := range s.checks.GetStore().List() {
		if err := decodeField(item.(*unstructured.Unstructured), "spec", &v3Spec{}); err != nil {
			return fmt.Errorf("failed to lookup healthcheck for uuid %s: %w", id, err)
		}
	}
	pod := s.podOfRun(id)
	if pod == nil {
		return fmt.Errorf("run uuid %s is %w", id, errRunOver)
	}
	if report.OK && len(report.Errors) > 0 {
		return errors.New("a report cannot be OK and have errors")
	}
	return s.writeStatus(ctx, cache.NewObjectName(pod.Namespace, pod.Labels["healthcheck"]), id, func(status *v3Status) {
		status.record(report.Errors)
		status.CurrentUUID = ""
	})
}

// writeStatus changes a check's status; given a run id, only while that run is in flight.
func (s *standIn) writeStatus(ctx context.Context, name cache.ObjectName, id string, change func(*v3Status)) error {
	return s.update(ctx, HealthChecks, name, func(object *unstructured.Unstructured) error {
		var status v3Status
		if err := decodeField(object, "status", &status); err != nil {
			return err
		}
		if id != "" && status.CurrentUUID != id {
			return fmt.Errorf("run uuid %s is %w", id, errRunOver)
		}
		change(&status)
		return encodeField(object, "status", &status)
	}, "status")
}

// release lets a deleted check go and removes its pods.
func (s *standIn) release(ctx context.Context, check *unstructured.Unstructured) error {
	err := s.update(ctx, HealthChecks, cache.MetaObjectToName(check), func(object *unstructured.Unstructured) error {
		object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return name == v3Finalizer }))
		return nil
	})
	if err != nil {
		return err
	}
	return s.kube.CoreV1().Pods(check.GetNamespace()).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: v3RunLabel + ",healthcheck=" + check.GetName()})
}
