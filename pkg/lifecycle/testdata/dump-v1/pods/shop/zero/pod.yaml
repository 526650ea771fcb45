apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"zero"},"name":"zero","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","echo done"],"image":"images.test/busybox:1","name":"main"}],"terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 1
  labels:
    app: zero
  name: zero
  namespace: shop
  resourceVersion: "526"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - echo done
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
    lastTransitionTime: "2026-12-25T12:51:31Z"
    message: 'containers with unready status: [main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:31Z"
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
  - containerID: containerd://396e3d2e31ecc749552de8980c3305db12521338b3954793adf3f0334ec1ea05
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState:
      terminated:
        containerID: containerd://396e3d2e31ecc749552de8980c3305db12521338b3954793adf3f0334ec1ea05
        exitCode: 0
        finishedAt: "2026-12-25T12:51:30Z"
        reason: Completed
        startedAt: "2026-12-25T12:51:30Z"
    name: main
    ready: false
    resources: {}
    restartCount: 4
    started: false
    state:
      waiting:
        message: back-off 1m20s restarting failed container=main pod=zero_shop(8e5bc652-7070-4dac-8772-fd339be1fc6a)
        reason: CrashLoopBackOff
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  observedGeneration: 1
  phase: Running
  podIP: 10.244.1.2
  podIPs:
  - ip: 10.244.1.2
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:06Z"
