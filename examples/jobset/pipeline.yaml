# Three stages: the workers start once the data is prepared and the coordinator is ready, and the
# JobSet completes when they do.
#
#   kubectl jobset submit -f pipeline.yaml --logs
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pipeline
spec:
  coordinator:
    replicatedJob: coordinator
  successPolicy:
    operator: All
    targetReplicatedJobs: [workers]
  replicatedJobs:
    - name: prepare
      template:
        spec:
          parallelism: 1
          completions: 1
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/run-for: 2s
                mock.kubectl-trio.io/log: data prepared
            spec:
              restartPolicy: Never
              tolerations: &mock
                - key: virtual-kubelet.io/provider
                  operator: Exists
              containers:
                - name: prepare
                  image: busybox:1.37
                  command: [sh, -c, "echo data prepared; sleep 2"]
    - name: coordinator
      template:
        spec:
          parallelism: 1
          completions: 1
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/log: listening
            spec:
              restartPolicy: Never
              tolerations: *mock
              containers:
                - name: coordinator
                  image: busybox:1.37
                  command: [sh, -c, "echo listening; sleep 600"]
    - name: workers
      replicas: 2
      dependsOn:
        - {name: prepare, status: Complete}
        - {name: coordinator, status: Ready}
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            metadata:
              annotations:
                mock.kubectl-trio.io/run-for: 3s
                mock.kubectl-trio.io/log: training
            spec:
              restartPolicy: Never
              tolerations: *mock
              containers:
                - name: trainer
                  image: busybox:1.37
                  command: [sh, -c, "echo training; sleep 3"]
