# Every target sets up what it needs. Tools are cached outside the checkout.

SHELL := /usr/bin/env bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
export CGO_ENABLED := 0

CONTROLLER_GEN := go tool -modfile=hack/tools/controller-gen/go.mod controller-gen

.PHONY: help
help: ## List the targets.
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "  %-12s %s\n", $$1, $$2}'

.PHONY: generate-api
generate-api:
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd/bases

.PHONY: generate-rbac
generate-rbac:
	$(CONTROLLER_GEN) rbac:roleName=drydock paths='{./extension/...,./handlers/...,./internal/...}' output:rbac:dir=config/rbac

.PHONY: generate-docs
generate-docs:
	"$$(go run ./test/lab/cmd/tool crd-ref-docs)" --source-path api/v1alpha1 --config hack/api-docs.yaml --renderer markdown --log-level ERROR --output-path docs/api.tmp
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

SEEDS ?= 1-20
PARALLEL ?= 5

.PHONY: chaos
chaos: ## Run the seeded chaos run. SEEDS=7 replays one.
	go run ./test/chaos/cmd/chaos -seeds $(SEEDS) -parallel $(PARALLEL)
