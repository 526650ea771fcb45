apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"evict"},"name":"evict","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","trap \"exit 0\" TERM; dd if=/dev/zero of=/c/f bs=1M count=3; while :; do sleep 0.2; done"],"image":"images.test/busybox:1","name":"main","volumeMounts":[{"mountPath":"/c","name":"cache"}]}],"restartPolicy":"Never","terminationGracePeriodSeconds":1,"volumes":[{"emptyDir":{"sizeLimit":"1Mi"},"name":"cache"}]}}
  creationTimestamp: "2026-12-25T12:50:08Z"
  generation: 1
  labels:
    app: evict
  name: evict
  namespace: shop
  resourceVersion: "490"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - trap "exit 0" TERM; dd if=/dev/zero of=/c/f bs=1M count=3; while :; do sleep
      0.2; done
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /c
      name: cache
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
  volumes:
  - emptyDir:
      sizeLimit: 1Mi
    name: cache
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:01Z"
    observedGeneration: 1
    status: "False"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:08Z"
    observedGeneration: 1
    reason: PodCompleted
    status: "True"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:01Z"
    observedGeneration: 1
    reason: PodCompleted
    status: "False"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:51:01Z"
    observedGeneration: 1
    reason: PodCompleted
    status: "False"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:08Z"
    observedGeneration: 1
    status: "True"
    type: PodScheduled
  containerStatuses:
  - containerID: containerd://f49e3582f59692ca7a5e1c11f467bc895a6624ec9ae68972a51affc042c2f663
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
        containerID: containerd://f49e3582f59692ca7a5e1c11f467bc895a6624ec9ae68972a51affc042c2f663
        exitCode: 0
        finishedAt: "2026-12-25T12:51:00Z"
        reason: Completed
        startedAt: "2026-12-25T12:50:10Z"
    volumeMounts:
    - mountPath: /c
      name: cache
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  observedGeneration: 1
  phase: Succeeded
  podIP: 10.244.1.11
  podIPs:
  - ip: 10.244.1.11
  qosClass: BestEffort
  startTime: "2026-12-25T12:50:08Z"
