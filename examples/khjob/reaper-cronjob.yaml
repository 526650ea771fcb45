# Reaps finished runs in every namespace, four times an hour.
#
# Set the image to where you pushed the one from "make image". For one namespace only, make the
# role a Role, its binding a RoleBinding, and drop --all-namespaces.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: khjob-reaper
  namespace: kuberhealthy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: khjob-reaper
rules:
  # Kuberhealthy v2. Khchecks are listed to tell which states and pods are theirs.
  - apiGroups: [comcast.github.io]
    resources: [khjobs, khstates]
    verbs: [list, delete]
  - apiGroups: [comcast.github.io]
    resources: [khchecks]
    verbs: [list]
  # Kuberhealthy v3.
  - apiGroups: [kuberhealthy.github.io]
    resources: [healthchecks]
    verbs: [list, delete]
  # For runs with no operator, add "list" and "delete" on jobs in the group batch.
  # For log tails in --archive, add "get" on pods/log.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: khjob-reaper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: khjob-reaper
subjects:
  - kind: ServiceAccount
    name: khjob-reaper
    namespace: kuberhealthy
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: khjob-reaper
  namespace: kuberhealthy
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next sweep finishes what this one leaves.
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: khjob-reaper
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: reap
              image: registry.example.com/kubectl-trio:latest
              command: [kubectl-khjob, reap]
              args: [--all-namespaces, --stuck, --orphans, --failed-older-than=1d, --yes]
              env:
                - name: KHJOB_MAX_AGE
                  value: 1h
              resources:
                requests:
                  cpu: 50m
                  memory: 64Mi
                limits:
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
