action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:07.150022Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: shell127
  namespace: shop
  resourceVersion: "302"
  uid: 29d042f7-405d-4bf6-9f04-625fa6b4137e
kind: Event
lastTimestamp: null
message: Successfully assigned shop/shell127 to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: shell127.18f4801b9337d8ac
  namespace: shop
  resourceVersion: "306"
  uid: 643681f2-9ba7-4229-8237-1339701f4404
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: shell127
  namespace: shop
  resourceVersion: "303"
  uid: 29d042f7-405d-4bf6-9f04-625fa6b4137e
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: shell127.18f4801bd23380f1
  namespace: shop
  resourceVersion: "345"
  uid: e6cb07f5-c2ea-4d0e-aa29-cb35d846809d
reason: Pulled
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: shell127
  namespace: shop
  resourceVersion: "303"
  uid: 29d042f7-405d-4bf6-9f04-625fa6b4137e
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: shell127.18f4801bd467a656
  namespace: shop
  resourceVersion: "346"
  uid: 97226d4c-018a-42ae-a282-25937c3c8527
reason: Created
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:09Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: shell127
  namespace: shop
  resourceVersion: "303"
  uid: 29d042f7-405d-4bf6-9f04-625fa6b4137e
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: shell127.18f4801c085f4ee5
  namespace: shop
  resourceVersion: "356"
  uid: 9d3f676d-2a56-445e-b860-4fcc27e1bc46
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
