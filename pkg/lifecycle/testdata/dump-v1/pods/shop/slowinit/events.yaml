action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:06.486875Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: slowinit
  namespace: shop
  resourceVersion: "290"
  uid: 1817a819-05a5-40dd-b151-2b6c3ade7033
kind: Event
lastTimestamp: null
message: Successfully assigned shop/slowinit to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:06Z"
  name: slowinit.18f4801b6bb0c3d4
  namespace: shop
  resourceVersion: "292"
  uid: a0902079-17a4-4f17-9493-fc7621f3e6fd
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
  fieldPath: spec.initContainers{wait}
  kind: Pod
  name: slowinit
  namespace: shop
  resourceVersion: "291"
  uid: 1817a819-05a5-40dd-b151-2b6c3ade7033
kind: Event
lastTimestamp: "2026-12-25T12:50:07Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: slowinit.18f4801bb73c70d8
  namespace: shop
  resourceVersion: "322"
  uid: be3d0796-7678-4273-9260-3941f3a18348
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
firstTimestamp: "2026-12-25T12:50:07Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{wait}
  kind: Pod
  name: slowinit
  namespace: shop
  resourceVersion: "291"
  uid: 1817a819-05a5-40dd-b151-2b6c3ade7033
kind: Event
lastTimestamp: "2026-12-25T12:50:07Z"
message: 'Created container: wait'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: slowinit.18f4801bba89ea0e
  namespace: shop
  resourceVersion: "323"
  uid: d34a3cf7-916d-436f-b746-0320485f71b5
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
  fieldPath: spec.initContainers{wait}
  kind: Pod
  name: slowinit
  namespace: shop
  resourceVersion: "291"
  uid: 1817a819-05a5-40dd-b151-2b6c3ade7033
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: Started container wait
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: slowinit.18f4801be3acec2f
  namespace: shop
  resourceVersion: "349"
  uid: 23bff78b-89f5-4190-abc4-85fdc3c7c96d
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
