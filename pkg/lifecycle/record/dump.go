package record

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// DumpOptions say what [Dump] writes.
type DumpOptions struct {
	// Dir is created if need be. Files in it that are not part of the dump are left alone.
	Dir string
	// Pods need not exist any more.
	Pods []*corev1.Pod
	// Objects of any kind, typed or unstructured, are written with their pods and all that explains them.
	Objects []runtime.Object
	// Logs are written where the cluster no longer has them.
	Logs []evidence.Log
	// Recording is evidence from earlier, such as a trace. Its events and logs stand in for those that are gone.
	Recording *lifecycle.Snapshot
	// Unlisted says which of the objects that the dump should be about could not be listed.
	Unlisted diagnosis.Gaps
	// ShowEnv keeps the literal values of environment variables.
	ShowEnv bool
}

// DumpResult says what [Dump] wrote.
type DumpResult struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata has the directory as its name.
	Metadata client.Ref `json:"metadata"`
	// Pods counts the pods that the dump is about.
	Pods int `json:"pods"`
	// Objects counts the workloads and other objects that it is about.
	Objects int `json:"objects"`
	// Logs counts the logs of containers and kubelets.
	Logs int `json:"logs"`
	// Missing lists what could not be read, and why.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Dump writes pods and other objects to a directory, with their owners, events and logs, and with
// whatever else the rules ask for, so that the files answer as the cluster does. It writes what it
// has even if the cluster fails or ctx ends, and lists the rest as missing; only a file that cannot
// be written is an error.
func Dump(ctx context.Context, c *client.Client, opts DumpOptions) (*DumpResult, error) {
	var objects []evidence.Object
	for _, obj := range opts.Objects {
		typed, err := evidence.Typed(obj)
		if err != nil {
			return nil, err
		}
		objects = append(objects, typed)
	}
	out, err := openDump(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer out.close()

	collector := collect.New(c, collect.Options{EveryLog: true})
	d := &dumper{
		client: c, collector: collector, snapshot: collector.Snapshot, out: out, redactor: newRedactor(opts.ShowEnv),
		pods: map[client.Ref]*corev1.Pod{}, podDirs: map[client.Ref]string{}, takenDirs: map[string]bool{},
	}
	d.adopt(opts, objects)
	// A log can name a Service, whose pods have logs of their own.
	d.gather(ctx)
	for d.writeNewLogs(ctx) {
		d.gather(ctx)
	}
	d.writeObjects()
	d.writeKubeletLogs(ctx, d.writeDiagnoses())
	if ctx.Err() != nil {
		d.index.Partial = "it was stopped before all had been read"
	}
	d.index.Redacted = !opts.ShowEnv
	if err := out.finish(d.finishIndex()); err != nil {
		return nil, fmt.Errorf("cannot write the dump in %s: %w", opts.Dir, err)
	}
	return &DumpResult{
		TypeMeta: client.TypeMeta("PodDump"), Metadata: client.Ref{Name: opts.Dir},
		Pods: len(d.pods), Objects: len(d.objects), Logs: d.logs, Missing: d.index.Missing,
	}, nil
}

type dumper struct {
	client    *client.Client
	collector *collect.Collector
	snapshot  *lifecycle.Snapshot
	out       *dumpDir
	redactor  *redactor

	// pods and objects are what the dump is about.
	pods    map[client.Ref]*corev1.Pod
	objects []evidence.Object

	podDirs   map[client.Ref]string
	takenDirs map[string]bool
	index     format.Index
	// logs counts the logs that were written, and gaps names those that could not be read.
	logs int
	gaps diagnosis.Gaps
}

// adopt takes in what the caller has.
func (d *dumper) adopt(opts DumpOptions, objects []evidence.Object) {
	s := d.snapshot
	for _, pod := range opts.Pods {
		d.pods[client.RefOf(pod)] = pod
	}
	seen := map[evidence.Key]bool{}
	for _, obj := range objects {
		if pod, isPod := obj.(*corev1.Pod); isPod {
			d.pods[client.RefOf(pod)] = pod
		} else if key := evidence.KeyOf(obj); !seen[key] {
			seen[key] = true
			d.objects = append(d.objects, obj)
			s.Put(obj)
		}
	}
	for _, pod := range d.sortedPods() {
		s.Put(pod)
	}
	if earlier := opts.Recording; earlier != nil {
		for e := range earlier.AllEvents() {
			s.Put(e)
		}
		for _, log := range earlier.Logs() {
			s.AddLog(log)
		}
		for ref := range d.pods {
			s.SetHistory(ref, earlier.History(ref))
		}
		d.index.Partial = earlier.Origin.Partial
	}
	for _, log := range opts.Logs {
		s.AddLog(log)
	}
	s.Missing.Add(opts.Unlisted...)
}

func (d *dumper) sortedPods() []*corev1.Pod {
	return slices.SortedFunc(maps.Values(d.pods), evidence.ComparePods)
}

// gather fetches what the rules ask for, and the owners and events that people will want as well.
func (d *dumper) gather(ctx context.Context) {
	s := d.snapshot
	d.collector.Run(ctx, func(r *evidence.Reader) {
		for _, obj := range d.objects {
			r.Explain(obj)
			r.Owners(obj)
			for _, pod := range s.PodsOf(evidence.KeyOf(obj)) {
				if d.pods[client.RefOf(pod)] == nil {
					d.pods[client.RefOf(pod)] = pod
				}
			}
		}
		for _, pod := range d.pods {
			r.ExplainPod(pod)
			r.Owners(pod)
		}
		for _, obj := range s.Objects() {
			if !slices.Contains(withoutEvents, evidence.KindOf(obj).Kind) {
				r.EventsAbout(obj)
			}
		}
	})
	for _, obj := range s.Objects() {
		d.redactor.learn(obj)
	}
	for _, pod := range s.Pods() {
		d.redactor.learn(pod)
	}
}

var withoutEvents = []string{"Lease", "VolumeAttachment", "Secret", "ConfigMap", "ControllerRevision", "EndpointSlice"}
