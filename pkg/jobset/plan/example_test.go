package plan_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// A plan is made from objects alone, so it can be tried on a manifest.
func ExampleScale() {
	raw := &unstructured.Unstructured{}
	manifest := `{kind: JobSet, metadata: {name: sweep}, spec: {replicatedJobs: [{name: trials, replicas: 2}]}}`
	if err := yaml.Unmarshal([]byte(manifest), raw); err != nil {
		log.Fatal(err)
	}
	js, err := model.Decode(raw)
	if err != nil {
		log.Fatal(err)
	}
	s := model.NewSnapshot(js, nil, nil)

	p, _ := plan.Scale(s, plan.Request{Replicas: new(int32(4))}, plan.Cluster{})
	fmt.Println(p.Method, p.Start)
	_, err = plan.Scale(s, plan.Request{Pods: new(int32(200_000))}, plan.Cluster{})
	fmt.Println(err)
	// Output:
	// Replace [sweep-trials-2 sweep-trials-3]
	// refusing to change JobSet "sweep": the Job API would not take that size, and the JobSet would stall: an Indexed Job has at most 100000 pods; choose another size
}
