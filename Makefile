# Each target does its own set-up. What the tests need is cached in .cache/ and
# in the user's cache directory.

# Only the command line sets these three: other tools export variables of the same names.
VERSION := $(shell scripts/version)
BUILD := build
DIST := dist
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64 darwin/amd64 windows/amd64
PACKAGES := ./shared/... ./bins/... ./conformance/...
GOBUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X github.com/gha-project/gha/shared/base/version.linked=$(VERSION)'
# The suites run the built tools, which Go's test cache cannot see, and mostly wait on them.
GOTEST := PATH="$$(scripts/test-path)" CGO_ENABLED=0 go test -trimpath -count=1 -parallel 6 -timeout 30m
# gha-container has a workspace of its own, because Podman's dependencies would clash with the others'.
IN_CONTAINER_MODULE := cd bins/gha-container && GOFLAGS=-tags=remote,containers_image_openpgp
LINT := "$$('$(CURDIR)/scripts/go-tool' golangci-lint)" run --allow-serial-runners
UNDER_PREFIX := scripts/install '$(subst ','\'',$(DESTDIR)$(PREFIX))'
NEED_PODMAN := it needs rootless Podman, which eval "$$(scripts/test-images)" starts, as root on Debian.

.PHONY: build install uninstall schemas dist demo demo-buildkite quick test race coverage soak fixtures conformance tools bench lint clean

build:
	$(GOBUILD) -o '$(BUILD)/' ./bins/...
	[ "$$(go env GOOS)" != linux ] || { out=$$(cd '$(BUILD)' && pwd) && $(IN_CONTAINER_MODULE) $(GOBUILD) -o "$$out/" .; }

install: build
	$(UNDER_PREFIX) '$(BUILD)'

uninstall:
	$(UNDER_PREFIX) --remove

schemas: build
	CGO_ENABLED=0 go run -trimpath ./conformance/tools/generate-schemas .
	CGO_ENABLED=0 go run -trimpath ./conformance/tools/generate-reference . '$(BUILD)'

dist:
	scripts/dist '$(VERSION)' '$(DIST)' $(PLATFORMS)

demo: build
	build/gha run --event workflow_dispatch --secret-file examples/demo/secrets.env examples/demo

demo-buildkite: build
	CGO_ENABLED=0 go run -trimpath ./conformance/tools/demo-buildkite "$$(scripts/setup-agent)" '$(BUILD)' examples/demo

# What needs no download, container or agent. Go's cache answers for unit tests that are not affected.
quick: export CGO_ENABLED = 0
quick: export PATH := $(PATH):$(CURDIR)/.cache/bin
quick: build
	go vet -trimpath $(PACKAGES)
	go test -trimpath -short ./shared/... ./bins/...
	go test -trimpath -short -count=1 -parallel 6 $(addprefix ./conformance/,suites/behaviour suites/local suites/validate repo/checks)

test: build tools
	$(GOTEST) $(PACKAGES)
	$(IN_CONTAINER_MODULE) CGO_ENABLED=0 go test -trimpath ./...
	@[ -n "$$PODMAN_TEST_EXEC" ] || echo 'The container suite was skipped: $(NEED_PODMAN)'

race: build tools
	scripts/race '$(VERSION)'

coverage: build tools
	scripts/coverage '$(VERSION)' 85

soak: build
	SOAK_RUNS=$(or $(RUNS),500) SOAK_SEED=$(or $(SEED),$(shell date +%s)) $(GOTEST) -timeout 2h -v -run TestSoak ./conformance/perf/soak

fixtures:
	scripts/fixtures

# GHA_BIN names the directory of another build's binaries.
conformance: $(if $(GHA_BIN),,build) tools
	$(GOTEST) -json $(addprefix ./conformance/suites/,upstream validate behaviour security) | \
		CGO_ENABLED=0 go run -trimpath ./conformance/tools/scoreboard .cache/conformance

tools:
	scripts/setup-node-tools
	scripts/setup-agent > /dev/null
	! command -v wine > /dev/null || scripts/setup-agent --windows > /dev/null

# BK and ACTIONLINT give the paths of peers to measure beside, and BENCH picks rows.
bench: build tools
	PATH="$$(scripts/test-path)" CGO_ENABLED=0 go test -trimpath -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 60m ./conformance/perf/bench

# The linter's cache holds paths, so checkouts cannot share one.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint
lint: export CGO_ENABLED = 0
lint: export GOFLAGS += -trimpath
lint:
	scripts/lint-scripts
	go vet $(PACKAGES)
	$(LINT) $(PACKAGES)
	GOOS=darwin $(LINT) ./shared/... ./bins/...
	GOOS=windows $(LINT) ./shared/... ./bins/...
	$(IN_CONTAINER_MODULE) $(LINT) ./...

clean:
	rm -rf build dist .cache
