apiVersion: v1
kind: ConfigMap
metadata:
  name: jobset-replacement-sweep
  namespace: ml
  labels:
    kubectl-trio.io/jobset-replacement: sweep
  annotations:
    kubectl-trio.io/holder: laptop/4242/KZ3Q7A
    kubectl-trio.io/renewed-at: "2026-01-01T12:00:03.25Z"
data:
  record.json: |
    {
      "version": 1,
      "startedAt": "2026-01-01T12:00:00Z",
      "method": "Replace",
      "replicatedJob": "trials",
      "from": {"replicas": 2, "pods": 1},
      "to": {"replicas": 4, "pods": 1},
      "jobSet": {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": "sweep", "namespace": "ml", "uid": "0b0e6a52-7f0c-4a55-9d51-5c1f3c1d8a10", "generation": 1},
        "spec": {
          "failurePolicy": {"maxRestarts": 3},
          "replicatedJobs": [{"name": "trials", "replicas": 2, "template": {"spec": {"parallelism": 1, "completions": 1,
            "template": {"spec": {"containers": [{"name": "trial", "image": "busybox:1.37"}]}}}}}]
        },
        "status": {"restarts": 1, "restartsCountTowardsMax": 1}
      },
      "jobs": {
        "6f1d2c9e-3b7a-4f0e-8a44-2e9c7b5d1f01": "sweep-trials-0",
        "a83c5e17-9d20-4b6c-b1f5-7d04e6c3a902": "sweep-trials-1"
      },
      "dependents": [{"resource": "services", "name": "sweep", "uid": "d4b7f0a3-52c8-4e19-a6d2-1c8e9f3b7403", "controller": true}]
    }
