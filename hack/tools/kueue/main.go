// Command kueue runs Kueue's own controllers, scheduler and webhooks for the sandbox, with the
// integrations for Jobs, JobSets and pods.
//
// Kueue's stock program compiles 350 more packages, for frameworks that no test uses, and does not
// start without certificates under /etc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	builtin "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	settings "sigs.k8s.io/kueue/apis/config/v1beta2"
	api "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/cache/queue"
	usage "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/config"
	"sigs.k8s.io/kueue/pkg/constants"
	"sigs.k8s.io/kueue/pkg/controller/core"
	"sigs.k8s.io/kueue/pkg/controller/core/indexer"
	"sigs.k8s.io/kueue/pkg/controller/jobframework"
	_ "sigs.k8s.io/kueue/pkg/controller/jobs/job"
	_ "sigs.k8s.io/kueue/pkg/controller/jobs/jobset"
	_ "sigs.k8s.io/kueue/pkg/controller/jobs/pod"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/scheduler/preemption/expectations"
	"sigs.k8s.io/kueue/pkg/webhooks"
)

func main() {
	file := flag.String("config", "", "Kueue's configuration file")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := run(ctrl.SetupSignalHandler(), *file); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, file string) error {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(builtin.AddToScheme, jobset.AddToScheme, settings.AddToScheme, api.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return err
	}
	options, cfg, err := config.Load(scheme, file)
	if err != nil {
		return err
	}
	if err := feature.DefaultMutableFeatureGate.SetFromMap(cfg.FeatureGates); err != nil {
		return err
	}
	config.AddWebhookSettingsTo(&options, &cfg)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	if err := assemble(ctx, manager, &cfg); err != nil {
		return err
	}
	return manager.Start(ctx)
}

func assemble(ctx context.Context, manager ctrl.Manager, cfg *settings.Configuration) error {
	namespaces, err := metav1.LabelSelectorAsSelector(cfg.ManagedJobsNamespaceSelector)
	if err != nil {
		return err
	}
	client, requeuer, preemptions := manager.GetClient(), queue.NewRequeuer(), expectations.New()
	cache := usage.New(client)
	queues := queue.NewManager(client, cache, requeuer, queue.WithPreemptionExpectations(preemptions))
	go queues.CleanUpOnContext(ctx)
	go cache.CleanUpOnContext(ctx)

	integrations := []jobframework.Option{
		jobframework.WithManagerName(constants.KueueName),
		jobframework.WithEnabledFrameworks(cfg.Integrations.Frameworks),
		jobframework.WithManagedJobsNamespaceSelector(namespaces),
		jobframework.WithManageJobsWithoutQueueName(cfg.ManageJobsWithoutQueueName),
		jobframework.WithWaitForPodsReady(cfg.WaitForPodsReady),
		jobframework.WithCache(cache),
		jobframework.WithQueues(queues),
	}
	recorder := manager.GetEventRecorderFor(constants.AdmissionName) //nolint:staticcheck // the type that Kueue takes
	return errors.Join(
		indexer.Setup(ctx, manager.GetFieldIndexer()),
		jobframework.SetupIndexes(ctx, manager.GetFieldIndexer(), integrations...),
		named(core.SetupControllers(manager, queues, cache, cfg, nil, preemptions, nil)),
		jobframework.SetupControllers(ctx, manager, ctrl.Log, integrations...),
		named(webhooks.Setup(manager, nil)),
		manager.Add(requeuer),
		manager.Add(scheduler.New(queues, cache, client, recorder, scheduler.WithPreemptionExpectations(preemptions))),
	)
}

// named adds to an error the part of Kueue that it comes from.
func named(part string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", part, err)
	}
	return nil
}
