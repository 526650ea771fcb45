apiVersion: v1
kind: Pod
metadata:
  annotations:
    scheduling.koordinator.sh/reservation-affinity: '{"name":"gone"}'
  creationTimestamp: "2026-03-01T12:00:00Z"
  name: reserved
  namespace: shop
  resourceVersion: "1"
  uid: uid-reserved
spec:
  containers:
  - env:
    - name: MODE
      value: REDACTED
    image: app:1
    name: main
    resources: {}
  restartPolicy: Always
  schedulerName: koord-scheduler
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-03-01T12:00:00Z"
    message: '0/1 nodes are available: 1 node(s) no reservations match reservation
      affinity.'
    reason: Unschedulable
    status: "False"
    type: PodScheduled
  phase: Pending
