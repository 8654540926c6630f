#!/usr/bin/env bash
# Builds the manager of the last release into bin/ and prints its path. A shallow clone does not have that commit.
set -euo pipefail

commit=097b4ea
out="$PWD/bin/drydock-$commit"
source="$(mktemp -d)"
trap 'rm -rf "$source"' EXIT
git archive "$commit" | tar -x -C "$source"
CGO_ENABLED=0 go build -C "$source" -o "$out" ./cmd/drydock
echo "$out"
