apiVersion: v1
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: kubectl-trio:vk:edge
  rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - edge-0
    - edge-1
    resources:
    - nodes
    verbs:
    - get
    - patch
    - delete
  - apiGroups:
    - ""
    resourceNames:
    - edge-0
    - edge-1
    resources:
    - nodes/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - get
    - list
    - watch
    - delete
  - apiGroups:
    - ""
    resources:
    - pods/status
    verbs:
    - update
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - kube-system
    resources:
    - namespaces
    verbs:
    - get
  - apiGroups:
    - authentication.k8s.io
    resources:
    - tokenreviews
    verbs:
    - create
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: kubectl-trio:vk:edge
    namespace: kube-node-lease
  rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - edge-0
    - edge-1
    resources:
    - leases
    verbs:
    - get
    - update
    - delete
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: vk-edge
    namespace: nodes
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: kubectl-trio:vk:edge
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubectl-trio:vk:edge
  subjects:
  - kind: ServiceAccount
    name: vk-edge
    namespace: nodes
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: kubectl-trio:vk:edge
    namespace: kube-node-lease
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: kubectl-trio:vk:edge
  subjects:
  - kind: ServiceAccount
    name: vk-edge
    namespace: nodes
- apiVersion: v1
  data:
    config.yaml: |
      namespace: batch
  kind: ConfigMap
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: vk-edge
    namespace: nodes
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      kubectl-trio.io/count: "2"
      kubectl-trio.io/format: "1"
      kubectl-trio.io/namespace: nodes
    labels:
      app.kubernetes.io/managed-by: kubectl-trio
      app.kubernetes.io/name: kubectl-vk
      kubectl-trio.io/node: edge
    name: vk-edge
    namespace: nodes
  spec:
    replicas: 1
    selector:
      matchLabels:
        kubectl-trio.io/node: edge
    strategy:
      type: Recreate
    template:
      metadata:
        annotations:
          kubectl-trio.io/count: "2"
          kubectl-trio.io/format: "1"
          kubectl-trio.io/namespace: nodes
        labels:
          app.kubernetes.io/managed-by: kubectl-trio
          app.kubernetes.io/name: kubectl-vk
          kubectl-trio.io/node: edge
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: type
                  operator: NotIn
                  values:
                  - virtual-kubelet
                  - kwok
        containers:
        - args:
          - run
          - edge
          - --provider=nomad
          - --keep-node
          - --address=$(POD_IP)
          - --port=10250
          - --health-port=10248
          - --count=2
          - --config=/etc/kubectl-vk/config.yaml
          - --label=a=b
          - --no-taint=true
          command:
          - kubectl-vk
          env:
          - name: POD_IP
            valueFrom:
              fieldRef:
                fieldPath: status.podIP
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          envFrom:
          - secretRef:
              name: nomad
          image: kubectl-trio:v1
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
          name: node
          ports:
          - containerPort: 10250
            name: kubelet
          - containerPort: 10248
            name: health
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /etc/kubectl-vk
            name: config
            readOnly: true
          - mountPath: /var/run/secrets/kubectl-vk
            name: credentials
            readOnly: true
        enableServiceLinks: false
        nodeSelector:
          kubernetes.io/os: linux
        securityContext:
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        serviceAccountName: vk-edge
        volumes:
        - configMap:
            name: vk-edge
          name: config
        - name: credentials
          secret:
            secretName: nomad
kind: List
metadata: {}
