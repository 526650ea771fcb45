action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:08.116822Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: key
  namespace: shop
  resourceVersion: "326"
  uid: ce179ba8-bff6-4c38-ae19-63f6f32da3da
kind: Event
lastTimestamp: null
message: Successfully assigned shop/key to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: key.18f4801bccd7a05c
  namespace: shop
  resourceVersion: "328"
  uid: 1cd5001c-200e-43a8-b460-3effeeb4dde5
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 8
eventTime: null
firstTimestamp: "2026-12-25T12:50:08Z"
involvedObject:
  apiVersion: v1
  kind: Pod
  name: key
  namespace: shop
  resourceVersion: "327"
  uid: ce179ba8-bff6-4c38-ae19-63f6f32da3da
kind: Event
lastTimestamp: "2026-12-25T12:51:12Z"
message: 'MountVolume.SetUp failed for volume "conf" : configmap references non-existent
  config key: app.conf'
metadata:
  creationTimestamp: "2026-12-25T12:50:08Z"
  name: key.18f4801bd791be71
  namespace: shop
  resourceVersion: "503"
  uid: accfe0ac-7a4a-4a85-93c8-7c75df11f623
reason: FailedMount
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
