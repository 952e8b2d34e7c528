# shellcheck shell=bash
# Installs, into $TOOLS, what the linters, the benchmarks and the tests of real services need.
# Sourced from the checkout's root.

TOOLS=${TOOLS:-$PWD/.tools}
export TOOLS
mkdir -p "$TOOLS"

die() {
  echo "$*" >&2
  exit 1
}

# conda_install NAME PROGRAM PACKAGE...: makes $TOOLS/NAME, unless that has bin/PROGRAM.
conda_install() {
  local prefix=$TOOLS/$1 program=$2
  shift 2
  [[ ! -x $prefix/bin/$program ]] || return 0
  command -v micromamba >/dev/null || die "Installing $program takes micromamba, which is not on PATH."
  echo "Installing $program into $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
}

install_python() {
  conda_install python ruff python=3.12 requests types-requests fsspec gql requests-toolbelt openai \
    pytest mypy ruff python-build setuptools pip
}

# Exports where llama-server is, and a tiny model for it. Needs install_python.
install_llama() {
  conda_install llama llama-server 'llama.cpp=*=cpu*'
  export INFERGATE_TEST_LLAMA=$TOOLS/llama/bin INFERGATE_TEST_MODEL=$TOOLS/tiny.gguf
  [[ -f $INFERGATE_TEST_MODEL ]] || "$TOOLS/python/bin/python" test/testbed/mkgguf.py "$INFERGATE_TEST_MODEL"
}

# npm_install DIR
npm_install() {
  [[ ! $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] || return 0
  command -v npm >/dev/null || die "The JavaScript clients need Node.js 20 or later, with npm."
  npm --prefix "$1" ci --ignore-scripts --no-audit --no-fund >&2
}

# Prints the directory of PostgreSQL's programs.
find_postgres() {
  local initdb
  for initdb in /usr/lib/postgresql/*/bin/initdb; do
    if [[ -x $initdb ]]; then
      dirname "$initdb"
      return
    fi
  done
  conda_install postgres initdb postgresql
  echo "$TOOLS/postgres/bin"
}

# Prints the path of nginx. Debian's package is only unpacked, as installing it would start a server.
find_nginx() {
  command -v nginx && return
  if [[ ! -x $TOOLS/nginx/usr/sbin/nginx ]]; then
    command -v apt-get >/dev/null || die "The tests need nginx on PATH."
    mkdir -p "$TOOLS/nginx"
    (cd "$TOOLS/nginx" && apt-get download nginx && dpkg --extract nginx_*.deb .) >&2
  fi
  echo "$TOOLS/nginx/usr/sbin/nginx"
}

# The directory of the PostgreSQL that start_postgres made, whatever the environment has under that name.
DATABASE=

# PostgreSQL refuses to run as root.
as_database_user() {
  if ((EUID == 0)); then
    (cd / && runuser -u nobody -- "$@")
  else
    "$@"
  fi
}

# Exports INFERGATE_TEST_POSTGRES. It starts nothing if that is set already. Needs install_python.
start_postgres() {
  local port
  [[ -z ${INFERGATE_TEST_POSTGRES:-} ]] || return 0
  POSTGRES=$(find_postgres)
  DATABASE=$(mktemp -d /tmp/infergate-postgres.XXXXXX)
  ((EUID != 0)) || chown nobody "$DATABASE"
  port=$("$TOOLS/python/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  # Anyone on the machine can reach the port, so it gets a password.
  "$TOOLS/python/bin/python" -c 'import secrets; print(secrets.token_hex(16))' >"$DATABASE/password"
  as_database_user "$POSTGRES/initdb" -D "$DATABASE/data" -U postgres -A md5 --pwfile "$DATABASE/password" \
    -E UTF8 --no-locale --no-sync >/dev/null
  as_database_user "$POSTGRES/pg_ctl" -D "$DATABASE/data" -l "$DATABASE/log" -s -w start \
    -o "-h 127.0.0.1 -p $port -k $DATABASE -c fsync=off -c synchronous_commit=off -c max_connections=400"
  INFERGATE_TEST_POSTGRES="postgres://postgres:$(<"$DATABASE/password")@127.0.0.1:$port/postgres?sslmode=disable"
  # The test cluster has a loopback of its own, but shares the file system.
  INFERGATE_TEST_POSTGRES_SOCKET="postgres://postgres:$(<"$DATABASE/password")@/postgres?host=$DATABASE&port=$port&sslmode=disable"
  export INFERGATE_TEST_POSTGRES INFERGATE_TEST_POSTGRES_SOCKET
}

stop_postgres() {
  [[ -n $DATABASE ]] || return 0
  as_database_user "$POSTGRES/pg_ctl" -D "$DATABASE/data" -m immediate -s stop || true
  rm -rf "$DATABASE"
}
