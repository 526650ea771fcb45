package diagnosis

// The causes that several stages or domains find.
var (
	CauseHealthy = Declare(Declaration{
		ID: "healthy", Area: General, Verdict: Healthy,
		Meaning: "Running and ready, and not between two crashes",
		Fix:     "None needed",
	})
	CauseSucceeded = Declare(Declaration{
		ID: "succeeded", Area: General, Verdict: Healthy,
		Meaning: "Finished with exit code 0, and was neither evicted nor deleted",
		Fix:     "None needed",
	})
	CauseDeleted = Declare(Declaration{
		ID: "deleted", Area: General, Verdict: Healthy,
		Meaning: "Gone, as `wait --for deleted` asked",
		Fix:     "None needed",
	})
	CausePodNotFound = Declare(Declaration{
		ID: "pod-not-found", Area: General, Verdict: Unknown,
		Meaning: "What `wait` was to wait for does not exist",
		Fix:     "Check the name, namespace and context",
	})
	CauseUnknown = Declare(Declaration{
		ID: "unknown", Area: General, Verdict: Unknown,
		Meaning: "The evidence has expired, is forbidden, or does not settle it",
		Fix:     "Read the kubelet's log; record a `trace` next time",
	})
	CauseQuotaExceeded = Declare(Declaration{
		ID: "quota-exceeded", Area: Workloads, Verdict: Failing,
		Meaning: "A ResourceQuota refuses its pods, or the quota of a scheduler such as Koordinator or Volcano holds them back",
		Fix:     "Raise the quota; set the requests that it demands",
	})
	CausePodCreateRejected = Declare(Declaration{
		ID: "pod-create-rejected", Area: Workloads, Verdict: Failing,
		Meaning: "Admission refuses its pods",
		Fix:     "Read the message: Pod Security, a webhook, a missing service account",
	})
	CauseJobFailed = Declare(Declaration{
		ID: "job-failed", Area: Workloads, Verdict: Failing, Final: true,
		Meaning: "The Job failed, and its pods are gone",
		Fix:     "Use `restartPolicy: Never`, which keeps them, or record a `trace`",
	})
	CauseWorkloadSuspended = Declare(Declaration{
		ID: "workload-suspended", Area: Workloads, Verdict: Waiting,
		Meaning: "The Job is suspended, or the rollout paused",
		Fix:     "Resume it",
	})
	CausePodsPending = Declare(Declaration{
		ID: "pods-pending", Area: Workloads, Verdict: Waiting,
		Meaning: "Its controller is still at work",
		Fix:     "Wait",
	})
	CauseNoPodsWanted = Declare(Declaration{
		ID: "no-pods-wanted", Area: Workloads, Verdict: Waiting,
		Meaning: "It is scaled to 0, or a DaemonSet matches no node",
		Fix:     "Scale it up, or correct its node selector",
	})
	CauseNodeNotReady = Declare(Declaration{
		ID: "node-not-ready", Area: Stopping, Verdict: Failing,
		Meaning: "Its node is not ready, so its status is frozen",
		Fix:     "Repair or remove the node",
	})
	CauseNodeCordoned = Declare(Declaration{
		ID: "node-cordoned", Area: VirtualNodes, Verdict: Failing,
		Meaning: "The node takes no new pods.",
		Fix:     "Run `kubectl uncordon`.",
	})
	CauseNodeGone = Declare(Declaration{
		ID: "node-gone", Area: Stopping, Verdict: Failing,
		Meaning: "Its node does not exist, or was removed",
		Fix:     "Correct `nodeName`, or replace the pod; Kubernetes deletes such pods",
	})
	CauseStarting = Declare(Declaration{
		ID: "starting", Area: Setup, Verdict: Waiting,
		Meaning: "Under way with no sign of trouble, or only just back from a restart",
		Fix:     "Wait",
	})
	CauseNoController = Declare(Declaration{
		ID: "no-controller", Area: General, Verdict: Failing,
		Meaning: "The controller that should act on the object has not. " +
			"For a Kuberhealthy check, which then never ran, the verdict is Unknown",
		Fix: "Check that the controller runs, and that it watches this namespace",
	})
)
