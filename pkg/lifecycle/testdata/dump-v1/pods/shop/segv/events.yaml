action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:06.861583Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: segv
  namespace: shop
  resourceVersion: "297"
  uid: 5181fc74-b722-4e1f-b13f-ea7db35286f6
kind: Event
lastTimestamp: null
message: Successfully assigned shop/segv to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:06Z"
  name: segv.18f4801b820651b4
  namespace: shop
  resourceVersion: "300"
  uid: 85923eff-b480-4601-87dd-bb4414fb1446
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
  name: segv
  namespace: shop
  resourceVersion: "299"
  uid: 5181fc74-b722-4e1f-b13f-ea7db35286f6
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: segv.18f4801bcd893e13
  namespace: shop
  resourceVersion: "338"
  uid: 125b88c0-959b-4716-9016-84fb507c631e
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
  name: segv
  namespace: shop
  resourceVersion: "299"
  uid: 5181fc74-b722-4e1f-b13f-ea7db35286f6
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: segv.18f4801bd1ee6b33
  namespace: shop
  resourceVersion: "344"
  uid: b2170f9f-1b36-43f9-a27a-6c6b023301d6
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
  name: segv
  namespace: shop
  resourceVersion: "299"
  uid: 5181fc74-b722-4e1f-b13f-ea7db35286f6
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: segv.18f4801c159bded4
  namespace: shop
  resourceVersion: "360"
  uid: 5231c5db-77cd-4e82-812f-dc47282c4238
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
