action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:08.379455Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: evict
  namespace: shop
  resourceVersion: "330"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: null
message: Successfully assigned shop/evict to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: evict.18f4801bdc7f39bf
  namespace: shop
  resourceVersion: "335"
  uid: 74c3b601-a857-4d92-a888-f41a47269401
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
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
  name: evict
  namespace: shop
  resourceVersion: "332"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: evict.18f4801c24952acf
  namespace: shop
  resourceVersion: "367"
  uid: 83818a16-f070-4e46-b065-ca06cc65d0cc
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
firstTimestamp: "2026-12-25T12:50:09Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: evict
  namespace: shop
  resourceVersion: "332"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: evict.18f4801c2903623c
  namespace: shop
  resourceVersion: "369"
  uid: f2fa9794-5c42-40d4-8603-b6127b1fca71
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
firstTimestamp: "2026-12-25T12:50:10Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: evict
  namespace: shop
  resourceVersion: "332"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: "2026-12-25T12:50:10Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: evict.18f4801c4552af9d
  namespace: shop
  resourceVersion: "379"
  uid: 059dcbf3-c596-4419-8551-f4bb824e033a
reason: Started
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
firstTimestamp: "2026-12-25T12:51:00Z"
involvedObject:
  apiVersion: v1
  kind: Pod
  name: evict
  namespace: shop
  resourceVersion: "332"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: "2026-12-25T12:51:00Z"
message: 'Usage of EmptyDir volume "cache" exceeds the limit "1Mi". '
metadata:
  creationTimestamp: "2026-12-25T12:51:00Z"
  name: evict.18f480280e6f8f62
  namespace: shop
  resourceVersion: "488"
  uid: b9e1d8f7-9926-42b4-a775-6d36383c6703
reason: Evicted
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:51:00Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: evict
  namespace: shop
  resourceVersion: "332"
  uid: b59ad173-976e-41a0-a3ab-8fff0d276550
kind: Event
lastTimestamp: "2026-12-25T12:51:00Z"
message: Stopping container main
metadata:
  creationTimestamp: "2026-12-25T12:51:00Z"
  name: evict.18f480280f0e2add
  namespace: shop
  resourceVersion: "489"
  uid: 624ebc69-57d1-49d9-9735-1dba89ef4b01
reason: Killing
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
