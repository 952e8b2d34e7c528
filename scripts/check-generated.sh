#!/usr/bin/env bash
# Fails if generating the code again changes a file.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() {
  find ent graph -type f -exec cksum {} + | sort -k 3
}

before=$(checksums)
go generate ./...
if ! diff <(echo "$before") <(checksums); then
  echo "The generated code was out of date. It is current now: commit it." >&2
  exit 1
fi
