# hack/krew-manifests adds the version and the platforms, so spec must stay the last key.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: jobset
spec:
  homepage: https://github.com/kubectl-trio/kubectl-trio
  shortDescription: Submit, scale, wait for and explain JobSets
  description: |
    Submits, scales, suspends and restarts JobSets, and waits for the outcome.
    When a JobSet fails, it names the first failure and its cause, and exits
    with a code that a pipeline can trust.
  caveats: |
    To complete commands, flags and live names with Tab, run once:
      kubectl jobset completion install
