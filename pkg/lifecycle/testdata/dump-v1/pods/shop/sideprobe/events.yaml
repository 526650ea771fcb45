action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:07.798394Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: sideprobe
  namespace: shop
  resourceVersion: "318"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
kind: Event
lastTimestamp: null
message: Successfully assigned shop/sideprobe to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: sideprobe.18f4801bb9dcdd04
  namespace: shop
  resourceVersion: "324"
  uid: 903e085e-2136-4917-8e53-abb837e5478a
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
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sideprobe
  namespace: shop
  resourceVersion: "321"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sideprobe.18f4801c0f1a2b0b
  namespace: shop
  resourceVersion: "357"
  uid: 4534b7a6-d437-4138-b0a6-b920c9916b92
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
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sideprobe
  namespace: shop
  resourceVersion: "321"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: 'Created container: proxy'
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sideprobe.18f4801c10861043
  namespace: shop
  resourceVersion: "358"
  uid: 40e88fe7-646c-4fdb-a94e-ea1bed0c4ed5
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
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sideprobe
  namespace: shop
  resourceVersion: "321"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Started container proxy
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sideprobe.18f4801c23b855da
  namespace: shop
  resourceVersion: "364"
  uid: ab64fb0a-8014-4ff0-9d77-16740f8ceb99
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 25
eventTime: null
firstTimestamp: "2026-12-25T12:50:10Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sideprobe
  namespace: shop
  resourceVersion: "321"
  uid: 44e6d253-66b5-498b-9f06-e5a7b4c9ad71
kind: Event
lastTimestamp: "2026-12-25T12:51:22Z"
message: 'Startup probe failed: dial tcp 10.244.1.9:9: connect: connection refused'
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: sideprobe.18f4801c6f5575b9
  namespace: shop
  resourceVersion: "511"
  uid: 28c5e192-a85c-409e-8055-32dbb0d5b726
reason: Unhealthy
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
