// Command checker is a Kuberhealthy check built on upstream's client library. Its arguments are
// the errors to report; with none it reports success.
package main

import (
	"log"
	"os"
	"time"

	"github.com/kuberhealthy/kuberhealthy/v2/pkg/checks/external/checkclient"
)

func main() {
	deadline, err := checkclient.GetDeadline()
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("checking in namespace %s, with %s left", os.Getenv("KH_POD_NAMESPACE"), time.Until(deadline).Round(time.Minute))
	if errors := os.Args[1:]; len(errors) > 0 {
		err = checkclient.ReportFailure(errors)
	} else {
		err = checkclient.ReportSuccess()
	}
	if err != nil {
		log.Fatal(err)
	}
}
