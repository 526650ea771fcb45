name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  draft:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    env:
      GOFLAGS: -trimpath
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Draft the release with its archives and checksums
        run: '"$(hack/tool goreleaser)" release --clean --timeout 80m'
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Add the krew manifests
        run: |
          hack/krew-manifests dist/release
          gh release upload "$GITHUB_REF_NAME" dist/release/krew/*.yaml
        env:
          GH_TOKEN: ${{ github.token }}
