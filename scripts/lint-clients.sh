#!/usr/bin/env bash
# Checks the form and the types of all that is not Go.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_python
(
  cd clients/python
  "$TOOLS/python/bin/ruff" format --check
  "$TOOLS/python/bin/ruff" check
  "$TOOLS/python/bin/mypy"
)

npm_install test/clients
test/clients/node_modules/.bin/tsc --project test/clients

npm_install clients/console
npm --prefix clients/console run --silent lint
