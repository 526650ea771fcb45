apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"sidecar"},"name":"sidecar","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","echo broke; exit 4"],"image":"images.test/busybox:1","name":"main"}],"initContainers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"proxy","restartPolicy":"Always"}],"restartPolicy":"Never","terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:07Z"
  generation: 1
  labels:
    app: sidecar
  name: sidecar
  namespace: shop
  resourceVersion: "427"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - echo broke; exit 4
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
    - sleep 9000
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: proxy
    resources: {}
    restartPolicy: Always
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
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
    lastTransitionTime: "2026-12-25T12:50:14Z"
    observedGeneration: 1
    status: "False"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:09Z"
    observedGeneration: 1
    status: "True"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    observedGeneration: 1
    reason: PodFailed
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    observedGeneration: 1
    reason: PodFailed
    status: "False"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    observedGeneration: 1
    status: "True"
    type: PodScheduled
  containerStatuses:
  - containerID: containerd://d15253c8f215e7a0a1711f4630b353a2faaad682d2103b4e25918d0d28a9e735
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
        containerID: containerd://d15253c8f215e7a0a1711f4630b353a2faaad682d2103b4e25918d0d28a9e735
        exitCode: 4
        finishedAt: "2026-12-25T12:50:10Z"
        reason: Error
        startedAt: "2026-12-25T12:50:10Z"
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  initContainerStatuses:
  - containerID: containerd://a65077b8e5df6d2d5ff52085f04495ca45b5dd0810a7e72ca7c6fe167af9adba
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: proxy
    ready: false
    resources: {}
    restartCount: 0
    started: false
    state:
      terminated:
        containerID: containerd://a65077b8e5df6d2d5ff52085f04495ca45b5dd0810a7e72ca7c6fe167af9adba
        exitCode: 137
        finishedAt: "2026-12-25T12:50:12Z"
        reason: Error
        startedAt: "2026-12-25T12:50:09Z"
  observedGeneration: 1
  phase: Failed
  podIP: 10.244.1.8
  podIPs:
  - ip: 10.244.1.8
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:07Z"
