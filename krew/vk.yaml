# hack/krew-manifests adds the version and the platforms, so spec must stay the last key.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: vk
spec:
  homepage: https://github.com/kubectl-trio/kubectl-trio
  shortDescription: Manage virtual nodes and explain pod failures
  description: |
    Lists, drains, prunes and diagnoses virtual nodes of any vendor, and serves
    nodes of its own from a mock, Nomad, CRI or Azure Batch backend.
    "kubectl vk pod" explains why a pod on any node is not well, and where its
    start-up time went.
  caveats: |
    To complete commands, flags and live names with Tab, run once:
      kubectl vk completion install
