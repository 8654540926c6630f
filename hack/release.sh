#!/usr/bin/env bash
# Compiles the programs for every platform and packs a release into dist/.
# Usage: hack/release.sh VERSION IMAGE
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1 image=$2 binaries=$PWD/bin/release

build() {
  echo "Compiling ${*:2} for $1" >&2
  CGO_ENABLED=0 GOOS=${1%_*} GOARCH=${1#*_} go build -trimpath \
    -ldflags "-s -w -X github.com/capi-drydock/drydock/internal/kube.Version=$version" \
    -o "$binaries/$1/" "${@:2}"
}

kustomize=$(go run ./test/lab/cmd/tool kustomize)
for platform in linux_amd64 linux_arm64; do
  build "$platform" ./cmd/drydock ./cmd/kubectl-drydock
done
for platform in darwin_amd64 darwin_arm64 windows_amd64; do
  build "$platform" ./cmd/kubectl-drydock
done

rm -rf dist
go run -C hack/release . -version "$version" -image "$image" -binaries "$binaries" -out "$PWD/dist" -kustomize "$kustomize"
ls -1 dist
