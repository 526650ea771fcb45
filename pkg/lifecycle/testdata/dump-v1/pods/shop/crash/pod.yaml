apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"crash"},"name":"crash","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","echo starting; sleep 1; echo fatal: no database; exit 1"],"image":"images.test/busybox:1","name":"main"}],"terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 1
  labels:
    app: crash
  name: crash
  namespace: shop
  resourceVersion: "539"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - 'echo starting; sleep 1; echo fatal: no database; exit 1'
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
    observedGeneration: 1
    status: "True"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:48Z"
    message: 'containers with unready status: [main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:48Z"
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
  - containerID: containerd://90e8cb07cba921178ca32b2ab3573c81ee0198bde6b2cd5427e6ca366494b82c
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState:
      terminated:
        containerID: containerd://90e8cb07cba921178ca32b2ab3573c81ee0198bde6b2cd5427e6ca366494b82c
        exitCode: 1
        finishedAt: "2026-12-25T12:51:48Z"
        reason: Error
        startedAt: "2026-12-25T12:51:47Z"
    name: main
    ready: false
    resources: {}
    restartCount: 4
    started: false
    state:
      waiting:
        message: back-off 1m20s restarting failed container=main pod=crash_shop(530bb4de-9235-4148-88be-c83d35607a6a)
        reason: CrashLoopBackOff
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  observedGeneration: 1
  phase: Running
  podIP: 10.244.1.3
  podIPs:
  - ip: 10.244.1.3
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:06Z"
