# A record that the first release left when it was interrupted, and the Jobs that it had released.
apiVersion: v1
items:
- apiVersion: v1
  data:
    record.json: '{"version":1,"startedAt":"2026-12-30T00:02:15Z","method":"Replace","replicatedJob":"w","from":{"replicas":2,"pods":1},"to":{"replicas":3,"pods":1},"jobSet":{"apiVersion":"jobset.x-k8s.io/v1alpha2","kind":"JobSet","metadata":{"creationTimestamp":"2026-12-30T00:01:45Z","generation":1,"name":"js","namespace":"t-f5mzf","resourceVersion":"755","uid":"f7d10023-556f-42a8-bbd1-62d5549c1bf2"},"spec":{"failurePolicy":{"maxRestarts":2,"restartStrategy":"Recreate"},"network":{"enableDNSHostnames":true,"publishNotReadyAddresses":true},"replicatedJobs":[{"groupName":"default","name":"w","replicas":2,"template":{"metadata":{},"spec":{"backoffLimit":0,"completionMode":"Indexed","completions":1,"parallelism":1,"template":{"metadata":{"annotations":{}},"spec":{"containers":[{"command":["train"],"env":[{"name":"RANK","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}],"image":"busybox:1.37","livenessProbe":{"exec":{"command":["ok"]}},"name":"main","resources":{"limits":{"cpu":"500m"}}}],"restartPolicy":"Never"}}}}}],"startupPolicy":{"startupPolicyOrder":"AnyOrder"},"successPolicy":{"operator":"All"}},"status":{"replicatedJobsStatus":[{"active":2,"failed":0,"name":"w","ready":2,"succeeded":0,"suspended":0}],"restarts":1}},"jobs":{"a7c30e84-200d-4cfb-a919-673a2cf0c114":"js-w-0","e3a276bc-eaa4-408b-8390-07d31499ef9d":"js-w-1"},"dependents":[{"resource":"services","name":"js","uid":"5a5f5014-4902-42a4-8b4b-7d1760e56d7f","controller":true}]}'
  kind: ConfigMap
  metadata:
    annotations:
      kubectl-trio.io/holder: ""
      kubectl-trio.io/renewed-at: "2026-12-30T00:02:21.520335872Z"
      kubectl-trio.io/request-id: 7GIT2UQCTFXOMTWDJ3C6N72FE4
    creationTimestamp: "2026-12-30T00:02:19Z"
    labels:
      kubectl-trio.io/jobset-replacement: js
    name: jobset-replacement-js
    namespace: t-f5mzf
    resourceVersion: "836"
    uid: 8f507e04-0610-4a04-943d-be98ae1d808d
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      jobset.sigs.k8s.io/global-replicas: "2"
      jobset.sigs.k8s.io/group-name: default
      jobset.sigs.k8s.io/group-replicas: "2"
      jobset.sigs.k8s.io/job-global-index: "0"
      jobset.sigs.k8s.io/job-group-index: "0"
      jobset.sigs.k8s.io/job-index: "0"
      jobset.sigs.k8s.io/job-key: 8375935e5c42ef1b2bb858b8e08434278c16420e
      jobset.sigs.k8s.io/job-restart-attempt: "0"
      jobset.sigs.k8s.io/jobset-name: js
      jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
      jobset.sigs.k8s.io/replicatedjob-name: w
      jobset.sigs.k8s.io/replicatedjob-replicas: "2"
      jobset.sigs.k8s.io/restart-attempt: "1"
    creationTimestamp: "2026-12-30T00:02:07Z"
    generation: 1
    labels:
      jobset.sigs.k8s.io/global-replicas: "2"
      jobset.sigs.k8s.io/group-name: default
      jobset.sigs.k8s.io/group-replicas: "2"
      jobset.sigs.k8s.io/job-global-index: "0"
      jobset.sigs.k8s.io/job-group-index: "0"
      jobset.sigs.k8s.io/job-index: "0"
      jobset.sigs.k8s.io/job-key: 8375935e5c42ef1b2bb858b8e08434278c16420e
      jobset.sigs.k8s.io/job-restart-attempt: "0"
      jobset.sigs.k8s.io/jobset-name: js
      jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
      jobset.sigs.k8s.io/replicatedjob-name: w
      jobset.sigs.k8s.io/replicatedjob-replicas: "2"
      jobset.sigs.k8s.io/restart-attempt: "1"
    name: js-w-0
    namespace: t-f5mzf
    resourceVersion: "824"
    uid: a7c30e84-200d-4cfb-a919-673a2cf0c114
  spec:
    backoffLimit: 0
    completionMode: Indexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: a7c30e84-200d-4cfb-a919-673a2cf0c114
    suspend: false
    template:
      metadata:
        annotations:
          jobset.sigs.k8s.io/global-replicas: "2"
          jobset.sigs.k8s.io/group-name: default
          jobset.sigs.k8s.io/group-replicas: "2"
          jobset.sigs.k8s.io/job-global-index: "0"
          jobset.sigs.k8s.io/job-group-index: "0"
          jobset.sigs.k8s.io/job-index: "0"
          jobset.sigs.k8s.io/job-key: 8375935e5c42ef1b2bb858b8e08434278c16420e
          jobset.sigs.k8s.io/job-restart-attempt: "0"
          jobset.sigs.k8s.io/jobset-name: js
          jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
          jobset.sigs.k8s.io/replicatedjob-name: w
          jobset.sigs.k8s.io/replicatedjob-replicas: "2"
          jobset.sigs.k8s.io/restart-attempt: "1"
        labels:
          batch.kubernetes.io/controller-uid: a7c30e84-200d-4cfb-a919-673a2cf0c114
          batch.kubernetes.io/job-name: js-w-0
          controller-uid: a7c30e84-200d-4cfb-a919-673a2cf0c114
          job-name: js-w-0
          jobset.sigs.k8s.io/global-replicas: "2"
          jobset.sigs.k8s.io/group-name: default
          jobset.sigs.k8s.io/group-replicas: "2"
          jobset.sigs.k8s.io/job-global-index: "0"
          jobset.sigs.k8s.io/job-group-index: "0"
          jobset.sigs.k8s.io/job-index: "0"
          jobset.sigs.k8s.io/job-key: 8375935e5c42ef1b2bb858b8e08434278c16420e
          jobset.sigs.k8s.io/job-restart-attempt: "0"
          jobset.sigs.k8s.io/jobset-name: js
          jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
          jobset.sigs.k8s.io/replicatedjob-name: w
          jobset.sigs.k8s.io/replicatedjob-replicas: "2"
          jobset.sigs.k8s.io/restart-attempt: "1"
      spec:
        containers:
        - command:
          - train
          env:
          - name: RANK
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.name
          image: busybox:1.37
          imagePullPolicy: IfNotPresent
          livenessProbe:
            exec:
              command:
              - ok
            failureThreshold: 3
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          name: main
          resources:
            limits:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        subdomain: js
        terminationGracePeriodSeconds: 30
  status:
    active: 1
    ready: 1
    startTime: "2026-12-30T00:02:07Z"
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      jobset.sigs.k8s.io/global-replicas: "2"
      jobset.sigs.k8s.io/group-name: default
      jobset.sigs.k8s.io/group-replicas: "2"
      jobset.sigs.k8s.io/job-global-index: "1"
      jobset.sigs.k8s.io/job-group-index: "1"
      jobset.sigs.k8s.io/job-index: "1"
      jobset.sigs.k8s.io/job-key: bb8141d7de2af41f784fa27fa96f43b252f87161
      jobset.sigs.k8s.io/job-restart-attempt: "0"
      jobset.sigs.k8s.io/jobset-name: js
      jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
      jobset.sigs.k8s.io/replicatedjob-name: w
      jobset.sigs.k8s.io/replicatedjob-replicas: "2"
      jobset.sigs.k8s.io/restart-attempt: "1"
    creationTimestamp: "2026-12-30T00:02:06Z"
    generation: 1
    labels:
      jobset.sigs.k8s.io/global-replicas: "2"
      jobset.sigs.k8s.io/group-name: default
      jobset.sigs.k8s.io/group-replicas: "2"
      jobset.sigs.k8s.io/job-global-index: "1"
      jobset.sigs.k8s.io/job-group-index: "1"
      jobset.sigs.k8s.io/job-index: "1"
      jobset.sigs.k8s.io/job-key: bb8141d7de2af41f784fa27fa96f43b252f87161
      jobset.sigs.k8s.io/job-restart-attempt: "0"
      jobset.sigs.k8s.io/jobset-name: js
      jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
      jobset.sigs.k8s.io/replicatedjob-name: w
      jobset.sigs.k8s.io/replicatedjob-replicas: "2"
      jobset.sigs.k8s.io/restart-attempt: "1"
    name: js-w-1
    namespace: t-f5mzf
    resourceVersion: "826"
    uid: e3a276bc-eaa4-408b-8390-07d31499ef9d
  spec:
    backoffLimit: 0
    completionMode: Indexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: e3a276bc-eaa4-408b-8390-07d31499ef9d
    suspend: false
    template:
      metadata:
        annotations:
          jobset.sigs.k8s.io/global-replicas: "2"
          jobset.sigs.k8s.io/group-name: default
          jobset.sigs.k8s.io/group-replicas: "2"
          jobset.sigs.k8s.io/job-global-index: "1"
          jobset.sigs.k8s.io/job-group-index: "1"
          jobset.sigs.k8s.io/job-index: "1"
          jobset.sigs.k8s.io/job-key: bb8141d7de2af41f784fa27fa96f43b252f87161
          jobset.sigs.k8s.io/job-restart-attempt: "0"
          jobset.sigs.k8s.io/jobset-name: js
          jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
          jobset.sigs.k8s.io/replicatedjob-name: w
          jobset.sigs.k8s.io/replicatedjob-replicas: "2"
          jobset.sigs.k8s.io/restart-attempt: "1"
        labels:
          batch.kubernetes.io/controller-uid: e3a276bc-eaa4-408b-8390-07d31499ef9d
          batch.kubernetes.io/job-name: js-w-1
          controller-uid: e3a276bc-eaa4-408b-8390-07d31499ef9d
          job-name: js-w-1
          jobset.sigs.k8s.io/global-replicas: "2"
          jobset.sigs.k8s.io/group-name: default
          jobset.sigs.k8s.io/group-replicas: "2"
          jobset.sigs.k8s.io/job-global-index: "1"
          jobset.sigs.k8s.io/job-group-index: "1"
          jobset.sigs.k8s.io/job-index: "1"
          jobset.sigs.k8s.io/job-key: bb8141d7de2af41f784fa27fa96f43b252f87161
          jobset.sigs.k8s.io/job-restart-attempt: "0"
          jobset.sigs.k8s.io/jobset-name: js
          jobset.sigs.k8s.io/jobset-uid: f7d10023-556f-42a8-bbd1-62d5549c1bf2
          jobset.sigs.k8s.io/replicatedjob-name: w
          jobset.sigs.k8s.io/replicatedjob-replicas: "2"
          jobset.sigs.k8s.io/restart-attempt: "1"
      spec:
        containers:
        - command:
          - train
          env:
          - name: RANK
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.name
          image: busybox:1.37
          imagePullPolicy: IfNotPresent
          livenessProbe:
            exec:
              command:
              - ok
            failureThreshold: 3
            periodSeconds: 10
            successThreshold: 1
            timeoutSeconds: 1
          name: main
          resources:
            limits:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        subdomain: js
        terminationGracePeriodSeconds: 30
  status:
    active: 1
    ready: 1
    startTime: "2026-12-30T00:02:07Z"
    terminating: 0
    uncountedTerminatedPods: {}
kind: List
metadata:
  resourceVersion: ""
