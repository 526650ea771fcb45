action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:08.538143Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: hook
  namespace: shop
  resourceVersion: "337"
  uid: 7f8b9871-4dec-4fe8-b811-bc3e5df2c020
kind: Event
lastTimestamp: null
message: Successfully assigned shop/hook to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: hook.18f4801be5f49bd0
  namespace: shop
  resourceVersion: "342"
  uid: cf2265be-a9a7-4d28-9b7a-f7a2e4d8cacd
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
  name: hook
  namespace: shop
  resourceVersion: "339"
  uid: 7f8b9871-4dec-4fe8-b811-bc3e5df2c020
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: hook.18f4801c1beba101
  namespace: shop
  resourceVersion: "361"
  uid: 56fc6cfd-e949-456d-9eb5-08688f480959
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
  name: hook
  namespace: shop
  resourceVersion: "339"
  uid: 7f8b9871-4dec-4fe8-b811-bc3e5df2c020
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: hook.18f4801c1cea465a
  namespace: shop
  resourceVersion: "362"
  uid: 660abd0d-893a-4330-923e-4e8660c6af66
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
  name: hook
  namespace: shop
  resourceVersion: "339"
  uid: 7f8b9871-4dec-4fe8-b811-bc3e5df2c020
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: hook.18f4801c321f1803
  namespace: shop
  resourceVersion: "374"
  uid: 6ba3447c-27cc-4c20-a116-311743a53bed
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
