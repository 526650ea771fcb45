apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"initfail"},"name":"initfail","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"main"}],"initContainers":[{"command":["sh","-c","echo bad input; exit 2"],"image":"images.test/busybox:1","name":"load"}],"restartPolicy":"Never","terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 1
  labels:
    app: initfail
  name: initfail
  namespace: shop
  resourceVersion: "401"
  uid: fdaab23c-831d-4fa3-9258-ab7e42cd2392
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
    - echo bad input; exit 2
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: load
    resources: {}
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
    lastTransitionTime: "2026-12-25T12:50:11Z"
    observedGeneration: 1
    status: "False"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:06Z"
    message: 'containers with incomplete status: [load]'
    observedGeneration: 1
    reason: ContainersNotInitialized
    status: "False"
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
  - containerID: containerd://1e0808cbbaaa693bf9915a53a65fb7c11c304dc2b477aa388658e760d0bfaec2
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: load
    ready: false
    resources: {}
    restartCount: 0
    started: false
    state:
      terminated:
        containerID: containerd://1e0808cbbaaa693bf9915a53a65fb7c11c304dc2b477aa388658e760d0bfaec2
        exitCode: 2
        finishedAt: "2026-12-25T12:50:08Z"
        reason: Error
        startedAt: "2026-12-25T12:50:08Z"
  observedGeneration: 1
  phase: Failed
  podIP: 10.244.1.5
  podIPs:
  - ip: 10.244.1.5
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:06Z"
