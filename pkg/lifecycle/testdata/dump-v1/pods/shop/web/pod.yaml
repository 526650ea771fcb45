apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"web"},"name":"web","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sleep
      3; touch /ok; sleep 9000"],"env":[{"name":"PASSWORD","value":"REDACTED"}],"image":"127.0.0.1:42087/shop/web:1","name":"main","readinessProbe":{"exec":{"command":["test","-e","/ok"]},"periodSeconds":1},"resources":{"requests":{"cpu":"10m"}}}],"initContainers":[{"command":["sh","-c","sleep
      2"],"image":"images.test/busybox:1","name":"setup"},{"command":["sh","-c","sleep
      9000"],"image":"images.test/busybox:1","name":"proxy","restartPolicy":"Always"}],"schedulingGates":[{"name":"example.com/g"}],"terminationGracePeriodSeconds":1}}'
  creationTimestamp: "2026-12-25T12:50:06Z"
  generation: 3
  labels:
    app: web
  name: web
  namespace: shop
  resourceVersion: "547"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
spec:
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - sleep 3; touch /ok; sleep 9000
    env:
    - name: PASSWORD
      value: REDACTED
    image: 127.0.0.1:42087/shop/web:1
    imagePullPolicy: IfNotPresent
    name: main
    readinessProbe:
      exec:
        command:
        - test
        - -e
        - /ok
      failureThreshold: 3
      periodSeconds: 1
      successThreshold: 1
      timeoutSeconds: 1
    resources:
      requests:
        cpu: 20m
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  initContainers:
  - command:
    - sh
    - -c
    - sleep 2
    image: images.test/busybox:1
    imagePullPolicy: IfNotPresent
    name: setup
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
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
    lastTransitionTime: "2026-12-25T12:50:11Z"
    observedGeneration: 3
    status: "True"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:15Z"
    observedGeneration: 3
    status: "True"
    type: Initialized
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:19Z"
    observedGeneration: 3
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:19Z"
    observedGeneration: 3
    status: "True"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-25T12:50:10Z"
    observedGeneration: 3
    status: "True"
    type: PodScheduled
  containerStatuses:
  - allocatedResources:
      cpu: 20m
    containerID: containerd://3acb3fa366019861486ef3eedca170e31cf8f3ec5bb2999de19045a8c7e9e121
    image: 127.0.0.1:42087/shop/web:1
    imageID: 127.0.0.1:42087/shop/web@sha256:266e4f24922b2e449019f7088a10607ace347ba7992703f0a304b71f7d10e903
    lastState: {}
    name: main
    ready: true
    resources:
      requests:
        cpu: 20m
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-12-25T12:50:15Z"
  hostIP: 127.0.0.1
  hostIPs:
  - ip: 127.0.0.1
  initContainerStatuses:
  - containerID: containerd://5b417a422d08592e48c68d6535758fb81da9243fd95d0b25d9a7b14dcba1b41f
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: setup
    ready: true
    resources: {}
    restartCount: 0
    started: false
    state:
      terminated:
        containerID: containerd://5b417a422d08592e48c68d6535758fb81da9243fd95d0b25d9a7b14dcba1b41f
        exitCode: 0
        finishedAt: "2026-12-25T12:50:13Z"
        reason: Completed
        startedAt: "2026-12-25T12:50:11Z"
  - containerID: containerd://edfd0c7f09d159099ce6f61b209cb00c1fd7ac97ddd615204f1a561c4fd2b37c
    image: images.test/busybox:1
    imageID: sha256:2b5e6acddb5569e537b87de3b12a62f4de69bea3e2f010e640ce79d565822b61
    lastState: {}
    name: proxy
    ready: true
    resources: {}
    restartCount: 0
    started: true
    state:
      running:
        startedAt: "2026-12-25T12:50:14Z"
  observedGeneration: 3
  phase: Running
  podIP: 10.244.1.12
  podIPs:
  - ip: 10.244.1.12
  qosClass: Burstable
  startTime: "2026-12-25T12:50:10Z"
