# What a pipeline needs to run checks in one namespace, on either generation of Kuberhealthy
# or with none. --each-node also needs to list nodes, which takes a ClusterRole.
#
# Whoever may create a khjob, a HealthCheck or a Job may have any pod created in that
# namespace, under any of its ServiceAccounts. Grant this as you would grant creating pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: khjob-runner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: khjob-runner
rules:
  - apiGroups: [comcast.github.io]
    resources: [khjobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [comcast.github.io]
    resources: [khstates]
    verbs: [list, watch, delete]
  - apiGroups: [comcast.github.io]
    resources: [khchecks]
    verbs: [get, list, watch]
  - apiGroups: [kuberhealthy.github.io]
    resources: [healthchecks]
    verbs: [create, get, list, watch, patch, delete]
  # Runs with no operator are Jobs, and on v3 a Job makes each run expire.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: khjob-runner
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: khjob-runner
subjects:
  - kind: ServiceAccount
    name: khjob-runner
