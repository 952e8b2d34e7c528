#!/usr/bin/env bash
# Runs every test against the real services, which it installs and starts. A test whose service is missing fails.
# With arguments, it runs only go test with those, as in: scripts/test-all.sh ./test/e2e -run Python
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

# PostgreSQL refuses to run as root.
as_database_user() {
  if ((EUID == 0)); then
    (cd / && runuser -u nobody -- "$@")
  else
    "$@"
  fi
}

start_postgres() {
  local port
  POSTGRES=$(find_postgres)
  DATABASE=$(mktemp -d /tmp/infergate-postgres.XXXXXX)
  ((EUID != 0)) || chown nobody "$DATABASE"
  trap 'as_database_user "$POSTGRES/pg_ctl" -D "$DATABASE/data" -m immediate -s stop; rm -rf "$DATABASE"' EXIT
  port=$("$INFERGATE_TEST_PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  # Anyone on the machine can reach the port, so it gets a password.
  "$INFERGATE_TEST_PYTHON" -c 'import secrets; print(secrets.token_hex(16))' >"$DATABASE/password"
  as_database_user "$POSTGRES/initdb" -D "$DATABASE/data" -U postgres -A md5 --pwfile "$DATABASE/password" \
    -E UTF8 --no-locale --no-sync >/dev/null
  as_database_user "$POSTGRES/pg_ctl" -D "$DATABASE/data" -l "$DATABASE/log" -s -w start \
    -o "-h 127.0.0.1 -p $port -k $DATABASE -c fsync=off -c synchronous_commit=off -c max_connections=400"
  INFERGATE_TEST_POSTGRES="postgres://postgres:$(<"$DATABASE/password")@127.0.0.1:$port/postgres?sslmode=disable"
  # The test cluster has a loopback of its own, but shares the file system.
  INFERGATE_TEST_POSTGRES_SOCKET="postgres://postgres:$(<"$DATABASE/password")@/postgres?host=$DATABASE&port=$port&sslmode=disable"
  export INFERGATE_TEST_POSTGRES_SOCKET
}

install_python
conda_install llama llama-server 'llama.cpp=*=cpu*'
conda_install prometheus prometheus prometheus
npm_install test/clients
npm_install test/e2e/testdata/openai

set -a
INFERGATE_TEST_ALL=1
INFERGATE_TEST_PYTHON=$TOOLS/python/bin/python
INFERGATE_TEST_NODE=$(command -v node)
INFERGATE_TEST_NGINX=$(find_nginx)
INFERGATE_TEST_PROMETHEUS=$TOOLS/prometheus/bin/prometheus
INFERGATE_TEST_LLAMA=$TOOLS/llama/bin
INFERGATE_TEST_MODEL=$TOOLS/tiny.gguf
set +a
[[ -f $INFERGATE_TEST_MODEL ]] || "$INFERGATE_TEST_PYTHON" test/testbed/mkgguf.py "$INFERGATE_TEST_MODEL"
[[ -n ${INFERGATE_TEST_POSTGRES:-} ]] || start_postgres
export INFERGATE_TEST_POSTGRES

if (($# > 0)); then
  go test -race -count=1 -parallel 4 -timeout 20m "$@"
else
  go test -race -count=1 -parallel 4 -timeout 20m ./...
  make build
  npm --prefix clients/console test
  # On a cluster of your own, the cluster tests have just run.
  [[ -n ${INFERGATE_TEST_KUBECONFIG:-} ]] || test/cluster/run.sh
  scripts/test-install.sh
fi
