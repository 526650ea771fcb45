package kuberhealthy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/cache"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

type v2JobSpec struct {
	PodSpec          corev1.PodSpec    `json:"podSpec"`
	Timeout          string            `json:"timeout"`
	Phase            string            `json:"phase"`
	ExtraLabels      map[string]string `json:"extraLabels"`
	ExtraAnnotations map[string]string `json:"extraAnnotations"`
}

type v2State struct {
	OK               bool         `json:"OK"`
	Errors           []string     `json:"Errors"`
	RunDuration      string       `json:"RunDuration"`
	Namespace        string       `json:"Namespace"`
	Node             string       `json:"Node"`
	AuthoritativePod string       `json:"AuthoritativePod"`
	UUID             string       `json:"uuid"`
	LastRun          *metav1.Time `json:"LastRun,omitempty"`
}

// v2StandIn runs khjobs as Kuberhealthy 2.7.1 does.
type v2StandIn struct {
	*cluster
	// reported holds the ids of the runs whose report is stored.
	reported sync.Map
}

func (s *v2StandIn) start(ctx context.Context) error {
	jobs, err := s.informOn(ctx, Jobs)
	if err != nil {
		return err
	}
	// Only a job that is new to the watch starts; a change to one never does.
	_, err = jobs.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(item any) {
		job := item.(*unstructured.Unstructured)
		var spec v2JobSpec
		if err := decodeField(job, "spec", &spec); err != nil || spec.Phase != "" {
			s.complain(err)
			return
		}
		s.workers.Go(func() { s.complain(s.run(ctx, cache.MetaObjectToName(job), spec)) })
	}})
	return err
}

func (s *v2StandIn) run(ctx context.Context, job cache.ObjectName, spec v2JobSpec) error {
	started, id := time.Now(), string(uuid.NewUUID())
	if err := s.setPhase(ctx, job, "Running"); err != nil {
		return err
	}
	if err := s.writeState(ctx, job, func(state *v2State) { state.UUID = id }); err != nil {
		return err
	}
	failure := s.execute(ctx, job, spec, id)

	node := ""
	switch {
	case errors.Is(context.Cause(ctx), errTerminated):
		// Shutting down looks like success, except that the pod is not looked up.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
	case ctx.Err() != nil:
		return nil
	case failure != nil:
		s.evict(ctx, id)
		return s.writeResult(ctx, job, func(state *v2State) {
			state.Errors, state.Node, state.RunDuration = []string{"Job execution error: " + failure.Error()}, "", ""
		})
	default:
		if pod := s.podOfRun(id); pod != nil {
			node = pod.Spec.NodeName
		}
	}
	err := s.writeResult(ctx, job, func(state *v2State) {
		state.Node, state.RunDuration = node, (time.Since(started) - 10*time.Second).String()
	})
	if err != nil {
		return err
	}
	return s.setPhase(ctx, job, "Completed")
}

// execute creates the pod and follows it until it has reported and exited.
func (s *v2StandIn) execute(ctx context.Context, job cache.ObjectName, spec v2JobSpec, id string) error {
	timeout, _ := time.ParseDuration(cmp.Or(spec.Timeout, "5m")) // what does not parse acts as 0
	deadline := time.Now().Add(timeout)
	pause(ctx, min(s.options.PodDelay, timeout))
	if !time.Now().Before(deadline) {
		return fmt.Errorf("%s: failed to see pod cleanup within timeout", job)
	}
	pod := s.checkerPod(job, spec, id, deadline)
	if _, err := s.kube.CoreV1().Pods(job.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("%s: failed to create pod for checker: %w", job, err)
	}

	seen := false
	for pause(ctx, tick) {
		pod := s.podOfRun(id)
		_, reported := s.reported.Load(id)
		switch {
		case pod == nil && seen && !reported:
			return errors.New("pod deleted unexpectedly")
		case pod != nil && cannotPull(pod):
			return fmt.Errorf("%s: error when waiting for pod to start: ErrImagePull", job)
		case reported && (pod == nil || podfacts.Ended(pod)):
			pause(ctx, s.options.FinishDelay)
			return nil
		case time.Now().Before(deadline):
			seen = pod != nil
		case reported:
			return fmt.Errorf("%s: timed out waiting for pod to exit", job)
		case pod != nil && hasStarted(pod):
			return fmt.Errorf("%s: timed out waiting for checker pod to report in", job)
		default:
			return fmt.Errorf("%s: failed to see pod running within timeout", job)
		}
	}
	return nil
}

func (s *v2StandIn) checkerPod(job cache.ObjectName, spec v2JobSpec, id string, deadline time.Time) *corev1.Pod {
	pod := &corev1.Pod{Spec: spec.PodSpec, ObjectMeta: metav1.ObjectMeta{
		Name: fmt.Sprintf("%s-%d", job.Name, time.Now().Unix()),
		Labels: merged(spec.ExtraLabels, map[string]string{
			"app": "kuberhealthy-check", "kuberhealthy-check-name": job.Name, v2RunLabel: id,
		}),
		Annotations: merged(spec.ExtraAnnotations, map[string]string{"comcast.github.io/check-name": job.Name}),
	}}
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	s.addCheckerEnv(pod.Spec.Containers, id, deadline)
	return pod
}

func (s *v2StandIn) evict(ctx context.Context, id string) {
	if pod := s.podOfRun(id); pod != nil && !podfacts.Ended(pod) {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}}
		s.complain(s.kube.CoreV1().Pods(pod.Namespace).EvictV1(ctx, eviction))
	}
}

// accept stores any report whose pod still exists, even after the timeout.
func (s *v2StandIn) accept(ctx context.Context, id string, report report) error {
	pod := s.podOfRun(id)
	if pod == nil {
		return fmt.Errorf("no pod has run id %s", id)
	}
	job := cache.NewObjectName(pod.Namespace, pod.Labels["kuberhealthy-check-name"])
	err := s.writeResult(ctx, job, func(state *v2State) {
		state.Errors, state.Node = append([]string{}, report.Errors...), ""
		if state.RunDuration == "0s" {
			state.RunDuration = ""
		}
	})
	if err == nil {
		s.reported.Store(id, true)
	}
	return err
}

// setPhase also erases the job's metadata, as Kuberhealthy's write does.
func (s *v2StandIn) setPhase(ctx context.Context, job cache.ObjectName, phase string) error {
	return s.update(ctx, Jobs, job, func(object *unstructured.Unstructured) error {
		object.SetLabels(nil)
		object.SetAnnotations(nil)
		object.SetFinalizers(nil)
		object.SetOwnerReferences(nil)
		return unstructured.SetNestedField(object.Object, phase, "spec", "phase")
	})
}

// writeResult stamps the state, unless the job is gone.
func (s *v2StandIn) writeResult(ctx context.Context, job cache.ObjectName, change func(*v2State)) error {
	if _, err := s.dynamic.Resource(Jobs).Namespace(job.Namespace).Get(ctx, job.Name, metav1.GetOptions{}); err != nil {
		return err
	}
	return s.writeState(ctx, job, func(state *v2State) {
		change(state)
		state.OK, state.AuthoritativePod, state.LastRun = len(state.Errors) == 0, standInName, new(metav1.Now())
	})
}

// writeState changes the job's khstate. A missing one is first created, and it starts as OK.
func (s *v2StandIn) writeState(ctx context.Context, job cache.ObjectName, change func(*v2State)) error {
	initial := &unstructured.Unstructured{}
	initial.SetGroupVersionKind(States.GroupVersion().WithKind("KuberhealthyState"))
	initial.SetName(job.Name)
	if err := encodeField(initial, "spec", &v2State{OK: true, Errors: []string{}, Namespace: job.Namespace, RunDuration: "0s"}); err != nil {
		return err
	}
	_, err := s.dynamic.Resource(States).Namespace(job.Namespace).Create(ctx, initial, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return s.update(ctx, States, job, func(object *unstructured.Unstructured) error {
		var state v2State
		if err := decodeField(object, "spec", &state); err != nil {
			return err
		}
		change(&state)
		return encodeField(object, "spec", &state)
	})
}

// cannotPull also accepts the back-off, which a look at the cache may find in the error's place.
func cannotPull(pod *corev1.Pod) bool {
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff") {
			return true
		}
	}
	return false
}
