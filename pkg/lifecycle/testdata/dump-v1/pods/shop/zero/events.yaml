action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:06.441323Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: zero
  namespace: shop
  resourceVersion: "287"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
kind: Event
lastTimestamp: null
message: Successfully assigned shop/zero to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:06Z"
  name: zero.18f4801b68f99602
  namespace: shop
  resourceVersion: "289"
  uid: 1f027910-d88b-4b55-a378-47922c4fdba9
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 5
eventTime: null
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: zero
  namespace: shop
  resourceVersion: "288"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
kind: Event
lastTimestamp: "2026-12-25T12:51:30Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: zero.18f4801bc7e7803e
  namespace: shop
  resourceVersion: "514"
  uid: 5184e79d-f98e-486c-add6-f6e34f8746bd
reason: Pulled
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 5
eventTime: null
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: zero
  namespace: shop
  resourceVersion: "288"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
kind: Event
lastTimestamp: "2026-12-25T12:51:30Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: zero.18f4801bce36a08d
  namespace: shop
  resourceVersion: "515"
  uid: 7bb990ce-f2bb-4dac-b86e-14cbe703606c
reason: Created
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 5
eventTime: null
firstTimestamp: "2026-12-25T12:50:09Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: zero
  namespace: shop
  resourceVersion: "288"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
kind: Event
lastTimestamp: "2026-12-25T12:51:30Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: zero.18f4801c031d8b28
  namespace: shop
  resourceVersion: "516"
  uid: ea36a694-4b78-4de5-8957-1b7e209c1544
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 11
eventTime: null
firstTimestamp: "2026-12-25T12:50:10Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: zero
  namespace: shop
  resourceVersion: "288"
  uid: 8e5bc652-7070-4dac-8772-fd339be1fc6a
kind: Event
lastTimestamp: "2026-12-25T12:52:08Z"
message: Back-off restarting failed container main in pod zero_shop(8e5bc652-7070-4dac-8772-fd339be1fc6a)
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: zero.18f4801c70c49325
  namespace: shop
  resourceVersion: "543"
  uid: 68e69d20-619a-480e-bbbd-82669cd8f8f6
reason: BackOff
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
