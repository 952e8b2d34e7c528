#!/usr/bin/env bash
# Runs a server in the foreground, deploys the simulator on it, and says what to try.
set -euo pipefail
cd "$(dirname "$0")/.."
export INFERGATE_DATA_DIR=${INFERGATE_DATA_DIR:-.data}
unset INFERGATE_URL INFERGATE_API_KEY

deploy_simulator() {
  local server=$1 url
  # The server writes its URL when it is ready.
  until [[ $INFERGATE_DATA_DIR/url -nt $started ]]; do
    kill -0 "$server" 2>/dev/null || return 0
    sleep 0.1
  done
  url=$(<"$INFERGATE_DATA_DIR/url")
  bin/infergate deploy --engine simulator >/dev/null
  # After a restart, READY can be the last run's for a moment.
  for _ in {1..100}; do
    bin/infergate chat simulator --max-tokens 1 hello >/dev/null 2>&1 && break
    sleep 0.1
  done
  cat <<TEXT

The console is at $url, the playground at $url/playground, and a simulated model is ready.
In another terminal:

    curl -N $url/v1/chat/completions -H "Authorization: Bearer \$(cat $(printf %q "$(cd "$INFERGATE_DATA_DIR" && pwd)/admin.key"))" \\
      -d '{"model": "simulator", "stream": true, "messages": [{"role": "user", "content": "Hello"}]}'

    bin/infergate get --data-dir $(printf %q "$INFERGATE_DATA_DIR")

Ctrl-C stops the server and its replicas.
TEXT
}

started=$(mktemp)
{
  trap 'rm -f "$started"' EXIT
  deploy_simulator $$
} &
exec bin/infergate serve --stop-replicas-on-exit --log-level "${INFERGATE_LOG_LEVEL:-warn}"
