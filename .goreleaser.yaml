version: 2
project_name: kubectl-trio
dist: dist/release

# krew takes one binary per archive, so each plugin has its own build and its own archive.
# -trimpath comes from GOFLAGS, which the Makefile sets, so that these builds share Go's cache with the tests.
builds:
  - &build
    id: vk
    main: ./cmd/kubectl-vk
    binary: kubectl-vk
    env: [CGO_ENABLED=0]
    # hack/dist rewrites the next line to build for one platform.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    ldflags: ["-s -w -X github.com/kubectl-trio/kubectl-trio/internal/version.Version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: jobset
    main: ./cmd/kubectl-jobset
    binary: kubectl-jobset
  - <<: *build
    id: khjob
    main: ./cmd/kubectl-khjob
    binary: kubectl-khjob

archives:
  - &archive
    id: vk
    ids: [vk]
    name_template: "{{ .Binary }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE]
  - <<: *archive
    id: jobset
    ids: [jobset]
  - <<: *archive
    id: khjob
    ids: [khjob]

checksum:
  name_template: checksums.txt
  algorithm: sha256

snapshot:
  # krew wants semantic versions; the g keeps a commit of digits alone from reading as a number with a leading zero.
  version_template: "{{ incpatch .Version }}-snapshot.g{{ .ShortCommit }}"

release:
  github: {owner: kubectl-trio, name: kubectl-trio}
  # The workflow adds the krew manifests before a maintainer publishes the draft.
  draft: true
  prerelease: auto

changelog:
  use: git
  sort: asc
