# One Job of two pods that run for about 20 seconds on a mock node.
#
#   kubectl jobset submit -f training.yaml
#   kubectl jobset scale training --pods 4
#   kubectl jobset wait training
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: training
spec:
  replicatedJobs:
    - name: workers
      replicas: 1
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/run-for: 20s
                mock.kubectl-trio.io/log: "epoch 1: loss 0.42"
            spec:
              restartPolicy: Never
              tolerations:
                - key: virtual-kubelet.io/provider
                  operator: Exists
              containers:
                - name: trainer
                  image: busybox:1.37
                  command: [sh, -c, 'echo "epoch 1: loss 0.42"; sleep 12']
