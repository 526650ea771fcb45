apiVersion: v1
kind: Node
metadata:
  annotations:
    node.alpha.kubernetes.io/ttl: "0"
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
  creationTimestamp: "2026-12-25T12:50:00Z"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-1
    kubernetes.io/os: linux
  name: node-1
  resourceVersion: "453"
  uid: 88f29af5-224d-4443-9902-271b88520af2
spec: {}
status:
  addresses:
  - address: 127.0.0.1
    type: InternalIP
  allocatable:
    cpu: "2"
    ephemeral-storage: 11292016Ki
    hugepages-1Gi: "0"
    hugepages-2Mi: "0"
    memory: 24578788Ki
    pods: "110"
  capacity:
    cpu: "2"
    ephemeral-storage: 12340592Ki
    hugepages-1Gi: "0"
    hugepages-2Mi: "0"
    memory: 24681188Ki
    pods: "110"
  conditions:
  - lastHeartbeatTime: "2026-12-25T12:50:31Z"
    lastTransitionTime: "2026-12-25T12:50:00Z"
    message: kubelet has sufficient memory available
    reason: KubeletHasSufficientMemory
    status: "False"
    type: MemoryPressure
  - lastHeartbeatTime: "2026-12-25T12:50:31Z"
    lastTransitionTime: "2026-12-25T12:50:00Z"
    message: kubelet has no disk pressure
    reason: KubeletHasNoDiskPressure
    status: "False"
    type: DiskPressure
  - lastHeartbeatTime: "2026-12-25T12:50:31Z"
    lastTransitionTime: "2026-12-25T12:50:00Z"
    message: kubelet has sufficient PID available
    reason: KubeletHasSufficientPID
    status: "False"
    type: PIDPressure
  - lastHeartbeatTime: "2026-12-25T12:50:31Z"
    lastTransitionTime: "2026-12-25T12:50:00Z"
    message: kubelet is posting ready status
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 10250
  nodeInfo:
    architecture: amd64
    bootID: c8c50e5d-be68-4b45-b5d5-1d30a4119f74
    containerRuntimeVersion: containerd://1.6.20
    kernelVersion: 7.3.0-fc-v793
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: 3d1219c7c4c5404aaa1f6d2a48adfda4
    operatingSystem: linux
    osImage: Debian GNU/Linux 12 (bookworm)
    systemUUID: 3d1219c7c4c5404aaa1f6d2a48adfda4
---
apiVersion: v1
count: 1
eventTime: null
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: Starting kubelet.
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f48019fcdd7c95
  namespace: default
  resourceVersion: "256"
  uid: e93e8ba7-c1d4-4f7e-8fe6-f6d10f9e87af
reason: Starting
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
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: cgroup v1 support is in maintenance mode, please migrate to cgroup v2
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f48019fe6e88c4
  namespace: default
  resourceVersion: "257"
  uid: adb85f67-f908-48a0-9333-9aa6a4313bec
reason: CgroupV1
reportingComponent: kubelet
reportingInstance: node-1
source:
  component: kubelet
  host: node-1
type: Warning
---
apiVersion: v1
count: 3
eventTime: null
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: 'Node node-1 status is now: NodeHasSufficientMemory'
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f4801a00e5b35f
  namespace: default
  resourceVersion: "265"
  uid: 2bb7b52c-c7d9-450b-a13c-a7572035184d
reason: NodeHasSufficientMemory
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
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: 'Node node-1 status is now: NodeHasNoDiskPressure'
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f4801a00e626dc
  namespace: default
  resourceVersion: "267"
  uid: 4cd72e90-9c46-4daa-b49f-9167148e557b
reason: NodeHasNoDiskPressure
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
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: 'Node node-1 status is now: NodeHasSufficientPID'
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f4801a00e637a6
  namespace: default
  resourceVersion: "268"
  uid: 01ccd160-2b17-4a1f-a10b-47139da1ebbe
reason: NodeHasSufficientPID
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
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: Updated Node Allocatable limit across pods
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f4801a02a95453
  namespace: default
  resourceVersion: "264"
  uid: 2f6f6851-c23e-4539-93eb-2b63ba93f6f3
reason: NodeAllocatableEnforced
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
firstTimestamp: "2026-12-25T12:50:00Z"
involvedObject:
  kind: Node
  name: node-1
  uid: node-1
kind: Event
lastTimestamp: "2026-12-25T12:50:00Z"
message: 'Node node-1 status is now: NodeReady'
metadata:
  creationTimestamp: "2026-12-25T12:50:00Z"
  name: node-1.18f4801a18917f4d
  namespace: default
  resourceVersion: "271"
  uid: 871fbb11-fe61-4fa3-a2ce-01bd68069f48
reason: NodeReady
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
firstTimestamp: "2026-12-25T12:50:03Z"
involvedObject:
  apiVersion: v1
  kind: Node
  name: node-1
  uid: 88f29af5-224d-4443-9902-271b88520af2
kind: Event
lastTimestamp: "2026-12-25T12:50:03Z"
message: 'Node node-1 event: Registered Node node-1 in Controller'
metadata:
  creationTimestamp: "2026-12-25T12:50:03Z"
  name: node-1.18f4801abe1b4298
  namespace: default
  resourceVersion: "280"
  uid: 16115750-621b-4e38-991e-6f823afc2069
reason: RegisteredNode
reportingComponent: node-controller
reportingInstance: ""
source:
  component: node-controller
type: Normal
