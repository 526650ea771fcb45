# A pod for a mock node, which acts out the annotations instead of running the image.
apiVersion: v1
kind: Pod
metadata:
  name: checkout
  annotations:
    mock.kubectl-trio.io/run-for: 100ms
    mock.kubectl-trio.io/exit-code: "1"
    mock.kubectl-trio.io/log: |
      starting checkout 2.4.1
      fatal: DATABASE_URL is not set
spec:
  tolerations:
    - {key: virtual-kubelet.io/provider, operator: Exists}
  containers:
    - {name: main, image: example.com/checkout:2.4.1}
