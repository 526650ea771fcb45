package khjob_test

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// This runs a checker image once, on whichever Kuberhealthy is installed or else as a plain Job.
func ExampleCluster_Run() {
	ctx := context.Background()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	kube, err := client.New(config, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := khjob.Connect(ctx, kube, khjob.Options{})
	if err != nil {
		log.Fatal(err)
	}
	shop := &check.Check{Name: "shop", Namespace: "default", Timeout: time.Minute}
	shop.Pod.Containers = []corev1.Container{{Name: "main", Image: "kuberhealthy/http-check:v1.5.0"}}
	shop.SetEnv("CHECK_URL", "http://shop")
	launches, err := cluster.Prepare(ctx, []*check.Check{shop}, khjob.PrepareOptions{})
	if err != nil {
		log.Fatal(err)
	}
	runs, err := cluster.Run(ctx, launches, khjob.RunOptions{})
	for _, run := range runs {
		fmt.Println(run.Name, run.Verdict, run.Errors, cluster.Remove(ctx, run))
	}
	if err != nil {
		log.Fatal(err)
	}
}
