package network

import (
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a Service or Ingress that is to be reached from outside.
var (
	CauseLoadBalancerPending = diagnosis.Declare(diagnosis.Declaration{
		ID: "load-balancer-pending", Area: diagnosis.Objects, Verdict: diagnosis.Waiting,
		Meaning: "A controller has taken on the Service or Ingress, and has yet to give it an address",
		Fix:     "Wait",
	})
	CauseLoadBalancerFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "load-balancer-failed", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The Service or Ingress has no address, and its controller reports why",
		Fix:     "Read the message: quotas, subnets, certificates and annotations are the usual causes",
	})
)

// warningLife is how long a controller's warning counts. Retries back off to about 17 minutes.
const warningLife = 20 * time.Minute

// withoutAddress judges an object whose backends are well, and whose status has no address. Many
// clusters have no controller that would give it one, and it serves there all the same.
func withoutAddress(r *evidence.Reader, obj evidence.Object, well diagnosis.Finding) diagnosis.Finding {
	events := r.EventsAbout(obj)
	describe := evidence.KeyOf(obj).Describe()
	warnings := events.Since(r.Now.Add(-warningLife)).Where(func(e evidence.Event) bool {
		return e.Warning && !errtext.Mentions(e.Reason, "Endpoint", "Topology", "Deprecat")
	})
	if e, ok := warnings.Newest(); ok {
		return diagnosis.Found(CauseLoadBalancerFailed, "it has no address: %s", errtext.Gist(e.Message)).
			Citing(e.Evidence()).Try(describe)
	}
	if len(obj.GetFinalizers()) > 0 || len(events.WithReason("EnsuringLoadBalancer")) > 0 {
		age := evidence.Span(obj.GetCreationTimestamp().Time, r.Now)
		return diagnosis.Found(CauseLoadBalancerPending, "its load balancer has no address yet, after %s", age).
			Citing(events.NewestEvidence()).Try(describe)
	}
	well.Summary += "; no controller has given it an outside address"
	return well
}
