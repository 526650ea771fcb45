package check_test

import (
	"fmt"
	"log"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

func ExampleMigrate() {
	manifests, err := client.ParseManifests("dns.yaml", []byte(`
apiVersion: comcast.github.io/v1
kind: KuberhealthyCheck
metadata: {name: dns}
spec: {runInterval: 2m, timeout: 1m, podSpec: {containers: [{name: main, image: dns-check}]}}`))
	if err != nil {
		log.Fatal(err)
	}
	migration, err := check.Migrate(manifests[0])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(migration.Object.GetAPIVersion(), migration.Object.GetKind(), migration.Object.GetName())
	// Output: kuberhealthy.github.io/v2 HealthCheck dns
}
