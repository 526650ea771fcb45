# An Argo CD or Helm hook that fails a release unless a copy of an installed check passes.
# A khjob cannot be the hook itself, since it has no failed phase and v2 erases its annotations.
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-checks
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: khjob-runner
      restartPolicy: Never
      containers:
        - name: run
          image: registry.example.com/kubectl-trio:latest
          command: [kubectl-khjob, run, --from-check=shop-http, --logs, --rm, --timeout=4m]
