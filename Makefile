# Every target sets up what it needs. Tools are cached outside the checkout.

SHELL := /usr/bin/env bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
export CGO_ENABLED := 0

TOOL := go run ./test/lab/cmd/tool
BUILD := hack/build.sh
CONTROLLER_GEN := go tool -modfile=hack/tools/controller-gen/go.mod controller-gen

.PHONY: help
help: ## List the targets.
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "  %-12s %s\n", $$1, $$2}'

.PHONY: demo
demo: ## Watch an upgrade wait for a maintenance and then roll, on the real Cluster API.
	@exec "$$($(BUILD) ./test/lab/cmd/demo)"

.PHONY: demo-real
demo-real: ## Watch the same under traffic, on real kubelets and kubeadm. Needs Linux.
	@exec "$$($(BUILD) ./test/lab/cmd/demo-real)"

.PHONY: lab
lab: ## Leave the lab running with drydock and a sample cluster, until Ctrl-C.
	@exec "$$($(BUILD) ./test/lab/cmd/lab)"

# The specs mostly wait for Cluster API, so more of them run side by side than there are cores.
PROCS ?= 8
# The race detector needs a C compiler. RACE= turns it off.
RACE ?= $(shell command -v "$$(go env CC)")

.PHONY: test
test: test-unit ## Run the unit tests, and the specs that are not labelled long.
	$(MAKE) test-e2e LABELS='!long' RACE=

.PHONY: test-unit
test-unit: ## Run the tests that need no lab.
	$(if $(RACE),CGO_ENABLED=1 go test -race,go test) $$(go list ./... | grep -vE '/test/(e2e|real)$$')

.PHONY: test-e2e
test-e2e: ## Run all specs against the lab, with drydock under the race detector. FOCUS='some words' or LABELS=long picks some.
	DRYDOCK_RACE=$(if $(RACE),1) "$$($(TOOL) ginkgo)" --procs=$(PROCS) --timeout=90m --fail-on-empty --silence-skips --focus='$(FOCUS)' --label-filter='$(LABELS)' ./test/e2e

.PHONY: test-real
test-real: ## Run the specs on real kubelets, on Linux. FOCUS='some words' or LABELS=smoke picks some.
	go test -count=1 -timeout=60m -v ./test/real -ginkgo.v -ginkgo.fail-on-empty -ginkgo.silence-skips -ginkgo.focus='$(FOCUS)' -ginkgo.label-filter='$(LABELS)'

BENCH ?= .

.PHONY: bench
bench: ## Measure speed, memory and writes. BENCH=Drain picks some.
	go test -p=1 -run='^$$' -bench='$(BENCH)' ./internal/...
	go test -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=90m -v ./test/bench
	if grep -qE '$(firstword $(subst /, ,$(BENCH)))' <<<BenchmarkRealUpgrade; then go test -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=90m -v ./test/real; fi

# golangci-lint caches findings with their paths, and cannot filter those of another checkout that is gone.
LINT_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/drydock/golangci-lint-cache$(CURDIR)

.PHONY: lint
lint: ## Run the compiler, go vet and golangci-lint on all code.
	export GOLANGCI_LINT_CACHE="$(LINT_CACHE)"; lint="$$($(TOOL) golangci-lint)"; for module in . hack/release; do \
		(cd $$module && go build -o /dev/null ./... && go vet ./... && "$$lint" run --config "$(CURDIR)/.golangci.yml") || exit; \
	done

.PHONY: generate
generate: generate-api generate-rbac generate-docs ## Write the CRDs, the role, the deep copies and the API reference anew.
	go mod tidy

.PHONY: verify
verify: ## Fail if a generated file is not current.
	@state() { git status --porcelain; git diff; }; before="$$(state)"; $(MAKE) generate; \
	if [ "$$(state)" != "$$before" ]; then git status --short; echo 'Generated files were not current: commit what make generate wrote.'; exit 1; fi

.PHONY: generate-api
generate-api:
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd/bases

.PHONY: generate-rbac
generate-rbac:
	$(CONTROLLER_GEN) rbac:roleName=drydock paths='{./extension/...,./handlers/...,./internal/...}' output:rbac:dir=config/rbac

.PHONY: generate-docs
generate-docs:
	"$$($(TOOL) crd-ref-docs)" --source-path api/v1alpha1 --config hack/api-docs.yaml --renderer markdown --log-level ERROR --output-path docs/api.tmp
	{ echo '<!-- Generated from api/v1alpha1 by make generate-docs. -->'; sed -e 's/Optional: \\{\\} <br \/>//' -e 's/Required: \\{\\}/Required/' docs/api.tmp; } | cat -s >docs/api.md
	rm docs/api.tmp

.PHONY: test-alerts
test-alerts: ## Check the alert rules with promtool, which is built if it is not installed.
	PATH="$$(dirname "$$(command -v promtool || go run ./test/lab/cmd/tool promtool)"):$$PATH" && promtool --version && go test -count=1 ./test/release -run Alert

VERSION ?= $(shell sed -n 's/^appVersion: //p' config/chart/Chart.yaml)
IMAGE ?= ghcr.io/capi-drydock/drydock

.PHONY: release
release: ## Pack the image, the manifests, the chart and the plugin into dist/. Takes VERSION and IMAGE.
	hack/release.sh "$(VERSION)" "$(IMAGE)"

.PHONY: simulate
simulate: SEEDS ?= 1-10000
simulate: ## Run drydock's reconcilers on simulated fleets. SEEDS=7,21-40 picks some, and REPLAY=file plays a failure again.
	go test -count=1 -timeout=60m -v ./test/simulation $(if $(REPLAY),-run=TestReplay -replay='$(abspath $(REPLAY))',-run=TestSeeds -seeds='$(SEEDS)')

PARALLEL ?= 5

.PHONY: chaos
chaos: SEEDS ?= 1-20
chaos: ## Run the seeded chaos run. SEEDS=7 replays one.
	@exec "$$($(BUILD) ./test/chaos/cmd/chaos)" -seeds $(SEEDS) -parallel $(PARALLEL)
