# Releases, krew and the container image. docs/install.md describes these targets.

# krew takes only semantic versions, so a checkout without a tag counts as v0.0.0.
RELEASE_VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || \
	echo v0.0.0-g$$(git rev-parse --short HEAD 2>/dev/null))
RELEASE_BUILD = CGO_ENABLED=0 go build \
	-ldflags '-s -w -X github.com/kubectl-trio/kubectl-trio/internal/version.Version=$(RELEASE_VERSION)'
RELEASE_HOST = $(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)
DIST ?= dist

IMAGE ?= kubectl-trio:$(RELEASE_VERSION)
IMAGE_ARCH ?= $(shell go env GOHOSTARCH)

.PHONY: dist krew-install image release-check

dist: ## Build a snapshot release for all six platforms in dist/release
	hack/dist '$(DIST)/release'

# Packs the archives without goreleaser, so that installing needs only Go, make and git.
krew-install: ## Install the three plugins through krew (honours KREW_ROOT)
	@rm -rf '$(DIST)/local' && mkdir -p '$(DIST)/local' && cp LICENSE '$(DIST)/local/'
	$(RELEASE_BUILD) -o '$(DIST)/local/' ./cmd/...
	@cd '$(DIST)/local' && for plugin in kubectl-*; do \
		tar -czf $${plugin%.exe}_$(RELEASE_VERSION)_$(RELEASE_HOST).tar.gz $$plugin LICENSE || exit; \
	done && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >checksums.txt
	@hack/krew-install '$(DIST)/local'

image: ## Write an OCI image of the plugins to dist/image.tar (IMAGE, IMAGE_ARCH)
	@rm -rf '$(DIST)/image' && mkdir -p '$(DIST)/image'
	GOOS=linux GOARCH=$(IMAGE_ARCH) $(RELEASE_BUILD) -o '$(DIST)/image/' ./cmd/...
	@dist=$$(cd '$(DIST)' && pwd) && go -C hack/tools/image run . -name '$(IMAGE)' -arch $(IMAGE_ARCH) \
		-version $(RELEASE_VERSION) -license '$(CURDIR)/LICENSE' -binaries "$$dist/image" -out "$$dist/image.tar"

release-check: ## Check the release, the krew install and the image; as root, also run the image
	go test -count=1 -vet=off -timeout 20m -tags release ./test/release
	go -C hack/tools/image test .
	$(MAKE) image DIST=dist/check IMAGE=kubectl-trio:check RELEASE_VERSION=v0.0.1-check
ifeq ($(shell id -u) $(shell uname),0 Linux)
	go test -count=1 -vet=off -tags release,root ./test/release/image
else
	@echo 'The image was built but not run: that needs root on Linux, and containerd.'
endif
