action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:10.749587Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "382"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: null
message: Successfully assigned shop/web to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:10Z"
  name: web.18f4801c69c473a9
  namespace: shop
  resourceVersion: "385"
  uid: 55b301c2-005b-4f37-9263-1ce81396e212
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:11Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{setup}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:11Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:11Z"
  name: web.18f4801c8dc7168b
  namespace: shop
  resourceVersion: "398"
  uid: bea29d60-4063-466d-9af9-43bac6bce11d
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
firstTimestamp: "2026-12-25T12:50:11Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{setup}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:11Z"
message: 'Created container: setup'
metadata:
  creationTimestamp: "2026-12-25T12:50:11Z"
  name: web.18f4801c9077ca41
  namespace: shop
  resourceVersion: "399"
  uid: e57a988b-1f60-4cc3-b09d-04edfd142786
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
firstTimestamp: "2026-12-25T12:50:11Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{setup}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:11Z"
message: Started container setup
metadata:
  creationTimestamp: "2026-12-25T12:50:11Z"
  name: web.18f4801cab815518
  namespace: shop
  resourceVersion: "402"
  uid: 0a1ae815-5ba8-4c6e-9142-1a1ad716cc63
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
firstTimestamp: "2026-12-25T12:50:14Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:14Z"
message: Container image "images.test/busybox:1" already present on machine
metadata:
  creationTimestamp: "2026-12-25T12:50:14Z"
  name: web.18f4801d2d5705fc
  namespace: shop
  resourceVersion: "413"
  uid: 88ece2e2-d06f-4e2d-9d46-234e7498b3ee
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
firstTimestamp: "2026-12-25T12:50:14Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:14Z"
message: 'Created container: proxy'
metadata:
  creationTimestamp: "2026-12-25T12:50:14Z"
  name: web.18f4801d2fca4557
  namespace: shop
  resourceVersion: "415"
  uid: c27f4f25-3fc4-41f2-b262-053ae554b5d6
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
firstTimestamp: "2026-12-25T12:50:14Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.initContainers{proxy}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:14Z"
message: Started container proxy
metadata:
  creationTimestamp: "2026-12-25T12:50:14Z"
  name: web.18f4801d3969a572
  namespace: shop
  resourceVersion: "419"
  uid: e78f4954-7f44-4379-8956-9eadee58ef06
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
firstTimestamp: "2026-12-25T12:50:15Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:15Z"
message: Pulling image "127.0.0.1:42087/shop/web:1"
metadata:
  creationTimestamp: "2026-12-25T12:50:15Z"
  name: web.18f4801d6b681fde
  namespace: shop
  resourceVersion: "420"
  uid: dea7a651-ae4b-4cba-a690-73d7be43f819
reason: Pulling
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
firstTimestamp: "2026-12-25T12:50:15Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:15Z"
message: 'Successfully pulled image "127.0.0.1:42087/shop/web:1" in 38ms (38ms including
  waiting). Image size: 2125400 bytes.'
metadata:
  creationTimestamp: "2026-12-25T12:50:15Z"
  name: web.18f4801d6db13094
  namespace: shop
  resourceVersion: "422"
  uid: 333d7e1a-0191-4b66-9ca7-9f475430a63d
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
firstTimestamp: "2026-12-25T12:50:15Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:15Z"
message: 'Created container: main'
metadata:
  creationTimestamp: "2026-12-25T12:50:15Z"
  name: web.18f4801d6f0757b3
  namespace: shop
  resourceVersion: "423"
  uid: 74f2cae1-77f4-44f9-b163-92198f68e7b7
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
firstTimestamp: "2026-12-25T12:50:15Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:15Z"
message: Started container main
metadata:
  creationTimestamp: "2026-12-25T12:50:15Z"
  name: web.18f4801d75783bd5
  namespace: shop
  resourceVersion: "424"
  uid: d3fc827f-0c76-46ae-bfc3-ac443ad9b17e
reason: Started
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
---
apiVersion: v1
count: 3
eventTime: null
firstTimestamp: "2026-12-25T12:50:16Z"
involvedObject:
  apiVersion: v1
  fieldPath: spec.containers{main}
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:50:18Z"
message: 'Readiness probe failed: '
metadata:
  creationTimestamp: "2026-12-25T12:50:16Z"
  name: web.18f4801daf01cd00
  namespace: shop
  resourceVersion: "431"
  uid: da31145b-e03e-4b6e-a201-3d13f1dc5cfc
reason: Unhealthy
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
firstTimestamp: "2026-12-25T12:52:11Z"
involvedObject:
  apiVersion: v1
  kind: Pod
  name: web
  namespace: shop
  resourceVersion: "384"
  uid: 17e452be-40e0-4c2a-9877-222dac9f50f3
kind: Event
lastTimestamp: "2026-12-25T12:52:11Z"
message: 'Pod resize completed: {"initContainers":[{"name":"setup","resources":{}},{"name":"proxy","resources":{}}],"containers":[{"name":"main","resources":{"requests":{"cpu":"20m"}}}]}'
metadata:
  creationTimestamp: "2026-12-25T12:52:11Z"
  name: web.18f480389fbf762c
  namespace: shop
  resourceVersion: "546"
  uid: 74c8a05c-96eb-4772-96ba-b716dc762149
reason: ResizeCompleted
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Normal
