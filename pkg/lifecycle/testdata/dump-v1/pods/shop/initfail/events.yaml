action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:06.599669Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: initfail
  namespace: shop
  resourceVersion: "293"
  uid: fdaab23c-831d-4fa3-9258-ab7e42cd2392
kind: Event
lastTimestamp: null
message: Successfully assigned shop/initfail to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:06Z"
  name: initfail.18f4801b7269e20f
  namespace: shop
  resourceVersion: "295"
  uid: c72ff006-7467-476b-8fc2-539f843f8031
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:07Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{load}
  kind: Pod
  name: initfail
  namespace: shop
  resourceVersion: "294"
  uid: fdaab23c-831d-4fa3-9258-ab7e42cd2392
kind: Event
lastTimestamp: "2026-12-25T12:50:07Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: initfail.18f4801bc1adbdf5
  namespace: shop
  resourceVersion: "329"
  uid: f0cf429c-6b8a-41aa-b38b-15d24505bd9a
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
  fieldPath: spec.initContainers{load}
  kind: Pod
  name: initfail
  namespace: shop
  resourceVersion: "294"
  uid: fdaab23c-831d-4fa3-9258-ab7e42cd2392
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: 'Created container: load'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: initfail.18f4801bc7eba3e2
  namespace: shop
  resourceVersion: "333"
  uid: 846ee1ac-0275-495e-a15e-738de26f14c1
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
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{load}
  kind: Pod
  name: initfail
  namespace: shop
  resourceVersion: "294"
  uid: fdaab23c-831d-4fa3-9258-ab7e42cd2392
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: Started container load
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: initfail.18f4801bf58abf54
  namespace: shop
  resourceVersion: "350"
  uid: 0e1158d8-7885-4d0e-b479-e25d1a1c5e7e
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
