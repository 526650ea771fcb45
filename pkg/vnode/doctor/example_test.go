package doctor_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/doctor"
)

func ExampleExamine() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	diagnoses, err := doctor.Examine(context.Background(), c, doctor.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range diagnoses {
		fmt.Println(d.Metadata.Name, d.Verdict, d.Findings[0].Summary)
	}
}
