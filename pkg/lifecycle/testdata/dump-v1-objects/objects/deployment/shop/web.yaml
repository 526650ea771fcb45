apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-03-01T12:00:00Z"
  generation: 1
  name: web
  namespace: shop
  resourceVersion: "1"
  uid: uid-web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  strategy: {}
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
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
