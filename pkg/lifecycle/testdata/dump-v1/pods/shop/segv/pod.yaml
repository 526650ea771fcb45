apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"segv"},"name":"segv","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sh -c \"kill -SEGV \\$\\$\\$\\$\"; exit $?"],"image":"images.test/busybox:1","name":"main"}],"restartPolicy":"Never","terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 1
  labels:
    app: segv
  name: segv
  namespace: shop
  resourceVersion: "400"
  uid: 5181fc74-b722-4e1f-b13f-ea7db35286f6
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - sh -c "kill -SEGV \$\$\$\$"; exit $?
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node-1
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 1
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:11Z"
    observedGeneration: 1
    status: "False"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    observedGeneration: 1
    status: "True"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    observedGeneration: 1
    reason: PodFailed
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    observedGeneration: 1
    reason: PodFailed
    status: "False"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    observedGeneration: 1
    status: "True"
    type: PodScheduled
  containerStatuses:
  - containerID: containerd://ecce77b014b864c172922cbcf892033dbae6b1ab799d3c1024574c3f1821d5e6
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: main
    ready: false
    resources: {}
    restartCount: 0
    started: false
    state:
      terminated:
        containerID: containerd://ecce77b014b864c172922cbcf892033dbae6b1ab799d3c1024574c3f1821d5e6
        exitCode: 1
        finishedAt: "2026-12-25T12:50:09Z"
        reason: Error
        startedAt: "2026-12-25T12:50:09Z"
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  observedGeneration: 1
  phase: Failed
  podIP: 10.244.1.6
  podIPs:
  - ip: 10.244.1.6
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:06Z"
