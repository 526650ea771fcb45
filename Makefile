PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLUGINS := vk jobset khjob
BIN := $(CURDIR)/bin

# Every target builds as a release does, so that they all share one build cache.
export CGO_ENABLED := 0
# No binary keeps debugging information, so the compiler need not write it.
export GOFLAGS += -trimpath -gcflags=all=-dwarf=false

# The race detector needs a C compiler.
RACE ?= $(if $(shell command -v cc),-race)
GOTEST = $(if $(RACE),CGO_ENABLED=1) go test $(RACE) -vet=off -timeout 25m
TAGS ?=

.DEFAULT_GOAL := build
.PHONY: help build install uninstall programs demo-programs demo sandbox test test-root fuzz bench lint vet cross docs clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the three plugins into bin/
	@echo 'Building the three plugins; the first time, this compiles the Kubernetes libraries and takes minutes.'
	GOGC=400 go build -ldflags '-s -w -X github.com/kubectl-trio/kubectl-trio/internal/version.Version=$(VERSION)' -o '$(BIN)/' ./cmd/...

install: build ## Install the plugins and their completion helpers into PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	for plugin in $(PLUGINS); do \
		install -m 755 '$(BIN)'/kubectl-$$plugin '$(DESTDIR)$(PREFIX)/bin/' && \
		'$(BIN)'/kubectl-$$plugin completion install --dir '$(DESTDIR)$(PREFIX)/bin' || exit; \
	done
	@case ":$$PATH:" in *':$(PREFIX)/bin:'*) ;; *) echo 'Add $(PREFIX)/bin to PATH, or kubectl will not find the plugins.';; esac

uninstall: ## Remove what install installed
	for plugin in $(PLUGINS); do rm -f '$(DESTDIR)$(PREFIX)/bin'/kubectl-$$plugin '$(DESTDIR)$(PREFIX)/bin'/kubectl_complete-$$plugin; done

demo: demo-programs ## Show all three plugins at work on a throw-away control plane
	@exec '$(BIN)/demo'

sandbox: demo-programs ## Run that control plane, with a mock node, until Ctrl-C; ELASTIC=false turns JobSet's gate off
	@exec '$(BIN)/demo' -stay -elastic=$(or $(ELASTIC),true)

# Kubernetes downloads while the compiler works.
demo-programs:
	@hack/tool kubectl >/dev/null & download=$$!; $(MAKE) --no-print-directory build && wait $$download
	@echo 'Building the demo.' && GOGC=400 go build -o '$(BIN)/demo' ./hack/demo

programs:
	@hack/tool kubectl etcd jobset kueue kuberhealthy nomad zsh bash-completion >/dev/null

test: programs ## Run the unit and end-to-end tests
	$(GOTEST) -tags '$(TAGS)' -parallel 6 ./...

# These tests have no network, so all that they run is installed first.
test-root: programs ## Run the tests that need root, on the containerd of DEBIAN_SUITE (default: sid)
	@hack/tool checker >/dev/null
	containerd=$$(hack/containerd $(DEBIAN_SUITE)) && PATH="$$containerd:$$PATH" \
		$(GOTEST) -tags root -count=1 -run '^TestRoot' ./test/sandbox/containerd/... ./pkg/provider/cri/... ./pkg/provider/nomad ./test/e2e/

fuzz: ## Fuzz each parser, or those of PACKAGES, for FUZZTIME
	hack/fuzz $(or $(FUZZTIME),10s) $(PACKAGES)

bench: build ## Measure each speed target beside its peer
	@go build -o '$(BIN)/bench' ./test/bench && exec '$(BIN)/bench' $(ROWS)

# The linter's cache holds absolute paths. Shared between checkouts, it reports another checkout's files, past every exclusion.
lint: ## Run golangci-lint on all code
	GOLANGCI_LINT_CACHE='$(BIN)/lint-cache' "$$(hack/tool golangci-lint)" run ./...

vet: ## Type-check all code
	go vet -tags release,root,shared ./...

# Nothing is kept, so nothing is optimised.
CROSS_BUILD = go build -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' ./cmd/...

cross: ## Compile the plugins for macOS and Windows
	GOOS=darwin GOARCH=arm64 $(CROSS_BUILD)
	GOOS=windows GOARCH=amd64 $(CROSS_BUILD)

docs: ## Regenerate docs/causes.md and docs/reference
	go test ./internal/cmd -run TestReference -update

clean: ## Remove what was built
	rm -rf bin dist .sandbox

-include hack/release.mk hack/examples.mk
