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
