package kuberhealthy

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

const (
	standInName = "kuberhealthy-stand-in"
	v2RunLabel  = "kuberhealthy-run-id"
	v3RunLabel  = "kh-run-uuid"
	// tick is how often a stand-in looks at its in-memory view of a run.
	tick = 20 * time.Millisecond
)

// cluster is what the stand-in controller and checker share: clients and a cache of checker pods.
type cluster struct {
	*Controller
	namespace string
	dynamic   dynamic.Interface
	kube      kubernetes.Interface
	pods      cache.SharedInformer
	reportURL string
}

func connect(ctx context.Context, controller *Controller, namespace string) (*cluster, error) {
	config := rest.CopyConfig(controller.config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, standInName, rest.NoWarnings{}
	c := &cluster{Controller: controller, namespace: namespace}
	var err error
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	source := cache.NewFilteredListWatchFromClient(c.kube.CoreV1().RESTClient(), "pods", namespace,
		func(list *metav1.ListOptions) { list.LabelSelector = c.runLabel() })
	c.pods, err = c.inform(ctx, source, &corev1.Pod{})
	return c, err
}

func (c *cluster) runLabel() string {
	if c.generation == V2 {
		return v2RunLabel
	}
	return v3RunLabel
}

func (c *cluster) inform(ctx context.Context, source cache.ListerWatcher, example runtime.Object) (cache.SharedInformer, error) {
	informer := cache.NewSharedInformer(source, example, 0)
	c.workers.Go(func() { informer.RunWithContext(ctx) })
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if !cache.WaitForCacheSync(limited.Done(), informer.HasSynced) {
		return nil, errors.New("the Kuberhealthy stand-in cannot list its objects: are the CRDs installed?")
	}
	return informer, nil
}

func (c *cluster) informOn(ctx context.Context, resource schema.GroupVersionResource) (cache.SharedInformer, error) {
	objects := c.dynamic.Resource(resource).Namespace(c.namespace)
	return c.inform(ctx, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return objects.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{})
}

// update reads an object, changes it and writes it back, again if someone else wrote first.
func (c *cluster) update(ctx context.Context, resource schema.GroupVersionResource, name cache.ObjectName,
	change func(*unstructured.Unstructured) error, subresources ...string,
) error {
	objects := c.dynamic.Resource(resource).Namespace(name.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := objects.Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := change(object); err != nil {
			return err
		}
		_, err = objects.Update(ctx, object, metav1.UpdateOptions{}, subresources...)
		return err
	})
}

// podOfRun returns the cached checker pod with that run id, or nil.
func (c *cluster) podOfRun(id string) *corev1.Pod {
	for _, item := range c.pods.GetStore().List() {
		if pod := item.(*corev1.Pod); pod.Labels[c.runLabel()] == id {
			return pod
		}
	}
	return nil
}

// addCheckerEnv tells the containers where, and until when, to report.
func (c *cluster) addCheckerEnv(containers []corev1.Container, id string, deadline time.Time) {
	for i := range containers {
		containers[i].Env = append(containers[i].Env,
			corev1.EnvVar{Name: "KH_REPORTING_URL", Value: c.reportURL},
			corev1.EnvVar{Name: "KH_RUN_UUID", Value: id},
			corev1.EnvVar{Name: "KH_CHECK_RUN_DEADLINE", Value: strconv.FormatInt(deadline.Unix(), 10)},
			corev1.EnvVar{Name: "KH_POD_NAMESPACE", ValueFrom: &corev1.EnvVarSource{
				FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"},
			}},
		)
	}
}

func decodeField(object *unstructured.Unstructured, field string, into any) error {
	content, _ := object.Object[field].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
}

func encodeField(object *unstructured.Unstructured, field string, from any) (err error) {
	object.Object[field], err = runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	return err
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
