#!/usr/bin/env bash
# Builds a main package into bin/ and prints its path. A first build takes minutes, so this says how far
# it has come.
set -euo pipefail

out="bin/$(basename "$1")"
echo "Building $1 ..." >&2
go build -v -o "$out" "$1" 2>&1 | {
	compiled=0
	while IFS= read -r line; do
		if [[ $line == *[[:space:]:]* ]]; then
			echo "$line"
		elif ((++compiled % 100 == 0)); then
			echo "  $compiled packages compiled (${SECONDS}s)"
		fi
	done
} >&2
echo "$out"
