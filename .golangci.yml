version: "2"

run:
  timeout: 20m

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - ginkgolinter
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # Imports point one way: cmd, extension, handlers and controllers, the rest of internal, api.
    depguard:
      rules:
        api:
          files: ["${base-path}/api/**"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery, github.com/onsi/gomega]
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/controller/**"]
          deny:
            - pkg: github.com/capi-drydock/drydock/internal/controller
              desc: controllers use the other packages, not the other way round
            - pkg: github.com/capi-drydock/drydock/handlers
              desc: handlers use the other packages, not the other way round
        wiring:
          files: ["${base-path}/internal/**", "${base-path}/handlers/**"]
          deny:
            - pkg: github.com/capi-drydock/drydock/extension
              desc: only cmd uses the wiring
        peers:
          files: ["${base-path}/internal/controller/**", "${base-path}/handlers/**"]
          deny:
            - pkg: github.com/capi-drydock/drydock/internal/controller
              desc: reconcilers talk through objects and the desired state
            - pkg: github.com/capi-drydock/drydock/handlers
              desc: reconcilers talk through objects and the desired state
        product:
          files: ["!${base-path}/test/**", "!$test"]
          deny:
            - pkg: github.com/capi-drydock/drydock/test
              desc: the product does not depend on its tests
        cluster-api:
          files: [$all]
          deny:
            - pkg: sigs.k8s.io/cluster-api/core
              desc: Cluster API does not promise to keep the packages of its own controllers
        kubeconfigs:
          files: ["${base-path}/internal/**", "${base-path}/handlers/**", "${base-path}/extension/**", "!${base-path}/internal/workload/**", "!$test"]
          deny:
            - pkg: sigs.k8s.io/cluster-api/util/kubeconfig
              desc: only internal/workload reads a kubeconfig Secret, and checks it first
            - pkg: sigs.k8s.io/cluster-api/util/secret
              desc: only internal/workload reads a kubeconfig Secret, and checks it first
            - pkg: sigs.k8s.io/cluster-api/controllers/remote
              desc: only internal/workload reads a kubeconfig Secret, and checks it first
        outside:
          files: ["${base-path}/examples/**", "${base-path}/test/chaos/check/**"]
          deny:
            - pkg: github.com/capi-drydock/drydock/internal
              desc: examples and the chaos checker see only what a user sees
            - pkg: github.com/capi-drydock/drydock/handlers
              desc: examples and the chaos checker see only what a user sees
    ginkgolinter:
      # Table tests compare a comparison's result with a column.
      suppress-compare-assertion: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, prefix(github.com/capi-drydock/drydock)]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
