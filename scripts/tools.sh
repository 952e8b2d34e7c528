# shellcheck shell=bash
# Installs, into $TOOLS, what the linters and the tests of real services need. Sourced from the checkout's root.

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
