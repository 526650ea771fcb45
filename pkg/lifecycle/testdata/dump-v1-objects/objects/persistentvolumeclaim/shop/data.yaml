apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  creationTimestamp: "2026-03-01T12:00:00Z"
  name: data
  namespace: shop
  resourceVersion: "1"
  uid: uid-data
spec:
  resources: {}
  storageClassName: fast
status:
  phase: Pending
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-03-01T12:00:00Z"
involvedObject:
  apiVersion: v1
  kind: PersistentVolumeClaim
  name: data
  namespace: shop
  uid: uid-data
kind: Event
lastTimestamp: "2026-03-01T12:00:00Z"
message: storageclass.storage.k8s.io "fast" not found
metadata:
  creationTimestamp: "2026-03-01T12:00:00Z"
  name: data.1
  namespace: shop
  resourceVersion: "1"
  uid: uid-data.1
reason: ProvisioningFailed
reportingComponent: ""
reportingInstance: ""
source: {}
type: Warning
