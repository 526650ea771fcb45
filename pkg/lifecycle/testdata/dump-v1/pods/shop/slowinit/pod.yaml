apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"slowinit"},"name":"slowinit","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"main"}],"initContainers":[{"command":["sh","-c","echo waiting for db; sleep 9000"],"image":"images.test/busybox:1","name":"wait"}],"terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 1
  labels:
    app: slowinit
  name: slowinit
  namespace: shop
  resourceVersion: "377"
  uid: 1817a819-05a5-40dd-b151-2b6c3ade7033
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - sleep 9000
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - command:
    - sh
    - -c
    - echo waiting for db; sleep 9000
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: wait
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  nodeName: node-1
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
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
    lastTransitionTime: "2026-12-25T12:50:09Z"
    observedGeneration: 1
    status: "True"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    message: 'containers with incomplete status: [wait]'
    observedGeneration: 1
    reason: ContainersNotInitialized
    status: "False"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    message: 'containers with unready status: [main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    message: 'containers with unready status: [main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    observedGeneration: 1
    status: "True"
    type: PodScheduled
  containerStatuses:
  - image: images.test/busybox:1
    imageID: ""
    lastState: {}
    name: main
    ready: false
    restartCount: 0
    started: false
    state:
      waiting:
        reason: PodInitializing
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  initContainerStatuses:
  - containerID: containerd://455907e0fc392ce10699ee8dd637e62d6539d21284c3a022776f1b3c3dddf15d
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: wait
    ready: false
    resources: {}
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-12-25T12:50:08Z"
  observedGeneration: 1
  phase: Pending
  podIP: 10.244.1.4
  podIPs:
  - ip: 10.244.1.4
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:06Z"
