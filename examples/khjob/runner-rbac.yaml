# What a pipeline needs to run checks in one namespace, on either generation of Kuberhealthy.
#
# Whoever may create a khjob or a HealthCheck may have Kuberhealthy create any pod in that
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
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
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
