package jobset_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The manifest of a run needs no cluster. Give it to Submit to start it.
func ExampleTraining() {
	run := jobset.Training{Name: "llm", Image: "example.com/train:1", Command: []string{"torchrun", "train.py"}, Pods: 4, GPUs: 8}
	manifest, err := run.Manifest()
	if err != nil {
		log.Fatal(err)
	}
	js, err := model.Decode(manifest.Object)
	if err != nil {
		log.Fatal(err)
	}
	for _, env := range js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec.Containers[0].Env {
		if env.ValueFrom == nil {
			fmt.Printf("%s=%s\n", env.Name, env.Value)
		}
	}
	// Output:
	// MASTER_ADDR=llm-workers-0-0.llm
	// MASTER_PORT=29500
	// PET_NPROC_PER_NODE=8
	// PET_NNODES=4
	// PET_MASTER_ADDR=llm-workers-0-0.llm
	// PET_MASTER_PORT=29500
}

func ExampleScale() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()

	result, err := jobset.Scale(ctx, c, model.Target{Namespace: "ml", Name: "training"}, jobset.ScaleOptions{MaxPods: true})
	if refusal, ok := errors.AsType[*model.RefusedError](err); ok {
		fmt.Println("nothing was changed:", refusal.Reasons)
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println(result.Outcome, "at", result.Plan.To)
	}
}
