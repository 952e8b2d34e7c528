#!/usr/bin/env bash
# Runs every test against the real services, which it installs and starts. A test whose service is missing fails.
# With arguments, it runs only go test with those, as in: scripts/test-all.sh ./test/e2e -run Python
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_python
install_llama
install_released
conda_install prometheus prometheus prometheus
npm_install test/clients
npm_install test/e2e/testdata/openai

set -a
INFERGATE_TEST_ALL=1
INFERGATE_TEST_PYTHON=$TOOLS/python/bin/python
INFERGATE_TEST_NODE=$(command -v node)
INFERGATE_TEST_NGINX=$(find_debian nginx /usr/sbin/nginx)
INFERGATE_TEST_PROMTOOL=$(find_debian prometheus /usr/bin/promtool)
INFERGATE_TEST_PROMETHEUS=$TOOLS/prometheus/bin/prometheus
set +a
trap stop_postgres EXIT
start_postgres

if (($# > 0)); then
  go test -race -count=1 -parallel 4 -timeout 20m "$@"
else
  # Go repeats only the packages whose tests read one of the variables, or have changed.
  go test -race -parallel 4 -timeout 20m ./...
  make build
  npm --prefix clients/console test
  scripts/test-install.sh
  # The cluster's tests mostly wait, so the engines' run beside them. Both end before a failure of either is reported.
  set -m # or the job would ignore SIGINT, which the test of make run sends
  scripts/test-engines.sh main </dev/null &
  engines=$! status=0
  set +m
  # On a cluster of your own, the cluster tests have run with the others.
  [[ -n ${INFERGATE_TEST_KUBECONFIG:-} ]] || test/cluster/run.sh || status=$?
  wait "$engines"
  exit "$status"
fi
