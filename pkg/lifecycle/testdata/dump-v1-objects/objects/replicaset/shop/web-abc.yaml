apiVersion: apps/v1
kind: ReplicaSet
metadata:
  creationTimestamp: "2026-03-01T12:00:00Z"
  labels:
    app: web
  name: web-abc
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: Deployment
    name: web
    uid: uid-web
  resourceVersion: "1"
  uid: uid-web-abc
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - env:
        - name: MODE
          value: REDACTED
        image: app:1
        name: main
        resources: {}
      restartPolicy: Always
status:
  replicas: 1
