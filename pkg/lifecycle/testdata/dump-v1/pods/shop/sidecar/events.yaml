action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:07.655118Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: sidecar
  namespace: shop
  resourceVersion: "315"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: null
message: Successfully assigned shop/sidecar to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: sidecar.18f4801bb1529d44
  namespace: shop
  resourceVersion: "319"
  uid: 269d0310-c27c-44da-b67d-554f4024452a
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
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: sidecar.18f4801bf9d89f84
  namespace: shop
  resourceVersion: "352"
  uid: b1138cbd-19cb-4c4b-ac19-a4ce5120ba80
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
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:08Z"
message: 'Created container: proxy'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: sidecar.18f4801bfb02af39
  namespace: shop
  resourceVersion: "353"
  uid: e549c245-9b20-42a9-8d56-360a8ea372be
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
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Started container proxy
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sidecar.18f4801c14cc9379
  namespace: shop
  resourceVersion: "359"
  uid: 0dc0230d-c340-4488-ab3e-fab79d5d075e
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
firstTimestamp: "2026-12-25T12:50:09Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sidecar.18f4801c24211d1e
  namespace: shop
  resourceVersion: "365"
  uid: c0b5285b-fa6e-466b-891b-65af873e0f33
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
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:09Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:09Z"
  name: sidecar.18f4801c25f9e85b
  namespace: shop
  resourceVersion: "368"
  uid: 6839ed4a-92fd-4d35-96b5-3986cb78ad79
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
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:10Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: sidecar.18f4801c48638b03
  namespace: shop
  resourceVersion: "380"
  uid: 9377950c-15b5-46e3-890b-c23c69536e3c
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
firstTimestamp: "2026-12-25T12:50:10Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: sidecar
  namespace: shop
  resourceVersion: "317"
  uid: 13106af6-f7c1-434c-a2a8-659f9dc5db73
kind: Event
lastTimestamp: "2026-12-25T12:50:10Z"
message: Stopping container proxy
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: sidecar.18f4801c6e9ed95c
  namespace: shop
  resourceVersion: "389"
  uid: 57abe39e-2792-4c47-9764-aebca579bbf0
reason: Killing
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
