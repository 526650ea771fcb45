action: Binding
apiVersion: v1
eventTime: "2026-12-25T12:50:07.278363Z"
firstTimestamp: null
involvedObject:
  apiVersion: v1
  kind: Pod
  name: kata
  namespace: shop
  resourceVersion: "305"
  uid: 4d68ed9e-e8d8-4eec-bfdf-a5c5a9cdcb12
kind: Event
lastTimestamp: null
message: Successfully assigned shop/kata to node-1
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: kata.18f4801b9addd755
  namespace: shop
  resourceVersion: "309"
  uid: 9a599c97-5dce-4384-92ba-0738bedfecd6
reason: Scheduled
reportingComponent: default-scheduler
reportingInstance: default-scheduler-vm
source: {}
type: Normal
---
apiVersion: v1
count: 10
eventTime: null
firstTimestamp: "2026-12-25T12:50:07Z"
involvedObject:
  apiVersion: v1
  kind: Pod
  name: kata
  namespace: shop
  resourceVersion: "307"
  uid: 4d68ed9e-e8d8-4eec-bfdf-a5c5a9cdcb12
kind: Event
lastTimestamp: "2026-12-25T12:52:01Z"
message: 'Failed to create pod sandbox: rpc error: code = Unknown desc = failed to
  get sandbox runtime: no runtime for "kata" is configured'
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: kata.18f4801b9bb34f46
  namespace: shop
  resourceVersion: "540"
  uid: 2995f775-68f0-4b0d-8b22-1de50ab20455
reason: FailedCreatePodSandBox
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
