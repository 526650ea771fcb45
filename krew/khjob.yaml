# hack/krew-manifests adds the version and the platforms, so spec must stay the last key.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: khjob
spec:
  homepage: https://github.com/kubectl-trio/kubectl-trio
  shortDescription: Run Kuberhealthy checks once and get a verdict
  description: |
    Runs a Kuberhealthy check once, waits, and exits with its verdict. It also
    explains runs that never reported, reaps finished runs, and migrates
    Kuberhealthy v2 manifests to v3.
  caveats: |
    To complete commands, flags and live names with Tab, run once:
      kubectl khjob completion install
