apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"labels":{"app":"affinity"},"name":"affinity","namespace":"shop"},"spec":{"automountServiceAccountToken":false,"containers":[{"command":["sh","-c","sleep 9000"],"image":"images.test/busybox:1","name":"main"}],"nodeName":"node-1","nodeSelector":{"disk":"ssd"},"terminationGracePeriodSeconds":1}}
  creationTimestamp: "2026-12-25T12:50:07Z"
  generation: 1
  labels:
    app: affinity
  name: affinity
  namespace: shop
  resourceVersion: "316"
  uid: 3a45b226-b76f-4fd8-a2f8-cf392e0eb8ca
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
  nodeName: node-1
  nodeSelector:
    disk: ssd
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
  message: 'Pod was rejected: Predicate NodeAffinity failed: node(s) didn''t match
    Pod''s node affinity/selector'
  observedGeneration: 1
  phase: Failed
  qosClass: BestEffort
  reason: NodeAffinity
  startTime: "2026-12-25T12:50:07Z"
