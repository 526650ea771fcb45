action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:06.304889Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: crash
  namespace: shop
  resourceVersion: "284"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
kind: Event
lastTimestamp: null
message: Successfully assigned shop/crash to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:06Z"
  name: crash.18f4801b60d7cf87
  namespace: shop
  resourceVersion: "286"
  uid: ffb44e6f-cafa-407b-a117-aacac11b5ca7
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
  name: crash
  namespace: shop
  resourceVersion: "285"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
kind: Event
lastTimestamp: "2026-12-25T12:51:47Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: crash.18f4801bca01ad3c
  namespace: shop
  resourceVersion: "528"
  uid: 68150eec-94a2-4310-801d-19b93272b57b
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
  name: crash
  namespace: shop
  resourceVersion: "285"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
kind: Event
lastTimestamp: "2026-12-25T12:51:47Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: crash.18f4801bcf2bb8e2
  namespace: shop
  resourceVersion: "529"
  uid: 182b800f-567e-4355-9987-42da94a12189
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
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: crash
  namespace: shop
  resourceVersion: "285"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
kind: Event
lastTimestamp: "2026-12-25T12:51:47Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: crash.18f4801c00ae5cee
  namespace: shop
  resourceVersion: "530"
  uid: 73edd071-a486-4b9f-8805-d44dea6989a2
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
firstTimestamp: "2026-12-25T12:50:12Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: crash
  namespace: shop
  resourceVersion: "285"
  uid: 530bb4de-9235-4148-88be-c83d35607a6a
kind: Event
lastTimestamp: "2026-12-25T12:52:12Z"
message: Back-off restarting failed container main in pod crash_shop(530bb4de-9235-4148-88be-c83d35607a6a)
metadata:
  creationTimestamp: "2026-12-25T12:50:12Z"
  name: crash.18f4801cef1d07ea
  namespace: shop
  resourceVersion: "548"
  uid: 19197418-523f-4f91-a852-256470eb912c
reason: BackOff
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
