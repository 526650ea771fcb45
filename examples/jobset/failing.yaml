# The loader crashes, which restarts the JobSet once and then fails it. The workers are only
# stopped along the way, and the diagnosis leaves them out.
#
#   kubectl jobset submit -f failing.yaml --wait
#   kubectl jobset why failing
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: failing
spec:
  failurePolicy:
    maxRestarts: 1
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              tolerations:
                - key: virtual-kubelet.io/provider
                  operator: Exists
              containers:
                - name: trainer
                  image: busybox:1.37
                  command: [sleep, "600"]
    - name: loader
      template:
        spec:
          parallelism: 1
          completions: 1
          backoffLimit: 0
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/run-for: 2s
                mock.kubectl-trio.io/exit-code: "1"
                mock.kubectl-trio.io/log: "shard 17: checksum mismatch"
            spec:
              restartPolicy: Never
              tolerations:
                - key: virtual-kubelet.io/provider
                  operator: Exists
              containers:
                - name: loader
                  image: busybox:1.37
                  command: [sh, -c, 'echo "shard 17: checksum mismatch"; sleep 2; exit 1']
