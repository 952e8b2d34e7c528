#!/usr/bin/env bash
# Lints all Python and TypeScript, and checks the types of what is not a test.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_python
"$TOOLS/python/bin/ruff" format --check
"$TOOLS/python/bin/ruff" check
(cd clients/python && "$TOOLS/python/bin/mypy" src ../../test/testbed/mkgguf.py ../../internal/engine/*.py)
install_gguf
"$TOOLS/python/bin/mypy" --strict --python-executable "$TOOLS/gguf/bin/python" scripts/to_gguf.py

npm_install clients/console
npm --prefix clients/console run --silent lint
