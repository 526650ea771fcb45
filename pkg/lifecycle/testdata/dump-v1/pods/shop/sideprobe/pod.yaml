apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"sideprobe"},"name":"sideprobe","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"main"}],"initContainers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"proxy","restartPolicy":"Always","startupProbe":{"failureThreshold":500,"periodSeconds":3,"tcpSocket":{"port":9}}}],"terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:07Z"
  generation: 1
  labels:
    app: sideprobe
  name: sideprobe
  namespace: shop
  resourceVersion: "394"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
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
    - sleep 9000
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: proxy
    resources: {}
    restartPolicy: Always
    startupProbe:
      failureThreshold: 500
      periodSeconds: 3
      successThreshold: 1
      tcpSocket:
        port: 9
      timeoutSeconds: 1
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
    lastTransitionTime: "2026-12-25T12:50:10Z"
    observedGeneration: 1
    status: "True"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    message: 'containers with incomplete status: [proxy]'
    observedGeneration: 1
    reason: ContainersNotInitialized
    status: "False"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    message: 'containers with unready status: [proxy main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
    message: 'containers with unready status: [proxy main]'
    observedGeneration: 1
    reason: ContainersNotReady
    status: "False"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:07Z"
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
  - containerID: containerd://99329a3e671846a4191fd056c0bc434671f970db98afe31123837f5bf112b645
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: proxy
    ready: false
    resources: {}
    restartCount: 0
    started: false
    state:
      running:
        startedAt: "2026-12-25T12:50:09Z"
  observedGeneration: 1
  phase: Pending
  podIP: 10.244.1.9
  podIPs:
  - ip: 10.244.1.9
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:07Z"
