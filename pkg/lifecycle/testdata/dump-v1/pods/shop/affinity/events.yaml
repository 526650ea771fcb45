apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:07Z"
involvedObject:
  apiVersion: v1
  kind: Pod
  name: affinity
  namespace: shop
  resourceVersion: "312"
  uid: 3a45b226-b76f-4fd8-a2f8-cf392e0eb8ca
kind: Event
lastTimestamp: "2026-12-25T12:50:07Z"
message: 'Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
metadata:
  creationTimestamp: "2026-12-25T12:50:07Z"
  name: affinity.18f4801ba7579e20
  namespace: shop
  resourceVersion: "314"
  uid: 9f6e7ab7-c659-421d-8f7f-5f33fe16ef09
reason: NodeAffinity
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
