# Two Jobs of one pod that run for ten minutes on a mock node. Add and remove Jobs while the
# others keep running:
#
#   kubectl jobset submit -f sweep.yaml
#   kubectl jobset scale sweep --replicas 4
#   kubectl jobset scale sweep --replicas 1
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: sweep
spec:
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
    - name: trials
      replicas: 2
      template:
        spec:
          parallelism: 1
          completions: 1
          backoffLimit: 0
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/run-for: 10m
                mock.kubectl-trio.io/log: trial started
            spec:
              restartPolicy: Never
              tolerations:
                - key: virtual-kubelet.io/provider
                  operator: Exists
              containers:
                - name: trial
                  image: busybox:1.37
                  command: [sh, -c, "echo trial started; sleep 600"]
