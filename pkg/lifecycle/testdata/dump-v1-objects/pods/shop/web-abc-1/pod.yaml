apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-03-01T12:00:00Z"
  labels:
    app: web
    pod-template-hash: abc
  name: web-abc-1
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: web-abc
    uid: uid-web-abc
  resourceVersion: "1"
  uid: uid-web-abc-1
spec:
  containers:
  - env:
    - name: MODE
      value: REDACTED
    image: app:1
    name: main
    resources: {}
  restartPolicy: Always
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-03-01T12:00:00Z"
    message: '0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.'
    reason: Unschedulable
    status: "False"
    type: PodScheduled
  phase: Pending
