#!/bin/bash
# Runs the cluster tests: on the cluster that INFERGATE_TEST_KUBECONFIG names, or else on the testbed,
# which it starts and stops. Arguments go to go test. See docs/kubernetes.md.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

TOOLS=$(realpath -m "${TOOLS:-.tools}")
export TOOLS
readonly CLUSTER=test/testbed/cluster.sh
readonly GO_TEST=(go test -count=1 -timeout=30m -parallel=4 ./test/cluster "$@")

if [[ -n ${INFERGATE_TEST_KUBECONFIG:-} ]]; then
  exec "${GO_TEST[@]}"
fi

WORK=$(mktemp -d)
export TESTBED_STATE=$TOOLS/cluster-$$
trap '"$CLUSTER" down; rm -rf "$WORK"' EXIT

# copy_libraries PROGRAM ROOT: copies the system's libraries that a program needs, if any, below ROOT.
copy_libraries() {
  local library
  for library in $(ldd "$1" 2>/dev/null | grep -oE '\s/(usr/)?lib[^ ]*'); do
    install -D "$library" "$2$library"
  done
}

load_infergate() {
  install -D "$INFERGATE_TEST_BINARY" "$WORK/infergate/infergate"
  copy_libraries "$INFERGATE_TEST_BINARY" "$WORK/infergate"
  INFERGATE_TEST_IMAGE=$("$CLUSTER" image infergate "$WORK/infergate" '["/infergate"]')
  export INFERGATE_TEST_IMAGE
}

# llama.cpp and its maths libraries fill a gigabyte, so pods mount them from the node.
load_llama() {
  local server=$INFERGATE_TEST_LLAMA/llama-server library
  mkdir -p "$WORK/llama"
  for library in "$server" "$INFERGATE_TEST_LLAMA"/../lib/libmkl_{core,rt}.so*; do
    copy_libraries "$library" "$WORK/llama"
  done
  INFERGATE_TEST_LLAMA_IMAGE=$("$CLUSTER" image llama "$WORK/llama" "[\"$server\"]")
  export INFERGATE_TEST_LLAMA_IMAGE INFERGATE_TEST_LLAMA_MOUNT=${INFERGATE_TEST_LLAMA%/*}
}

# module_dir MODULE@VERSION: fetches a module, outside ours so that go.mod stays as it is.
module_dir() {
  go -C / mod download -json "$1" | jq -r .Dir
}

# The cluster has no link to the outside, so all that is fetched or built comes first.
"$CLUSTER" install
go mod download
POOL_CRD=$(module_dir sigs.k8s.io/gateway-api-inference-extension@v1.6.2)/config/crd/bases/inference.networking.k8s.io_inferencepools.yaml
ROUTE_CRD=$(module_dir sigs.k8s.io/gateway-api@v1.4.1)/config/crd/standard/gateway.networking.k8s.io_httproutes.yaml
go test -run='^$' ./test/cluster >/dev/null
if [[ -z ${INFERGATE_TEST_BINARY:-} ]]; then
  export INFERGATE_TEST_BINARY=$WORK/static
  go build -o "$INFERGATE_TEST_BINARY" -tags netgo,osusergo,sqlite_omit_load_extension \
    -ldflags '-s -linkmode external -extldflags -static' ./cmd/infergate
fi

if [[ -z ${INFERGATE_TEST_NO_NODE:-} ]] && "$CLUSTER" up; then
  load_infergate
  [[ -z ${INFERGATE_TEST_LLAMA:-} ]] || load_llama
  export INFERGATE_TEST_POD_NETWORK=1 INFERGATE_TEST_BUSYBOX=localhost/busybox:test
else
  echo "No node runs here. Testing on the control plane alone: tests that need pods are skipped." >&2
  "$CLUSTER" down
  "$CLUSTER" up --control-plane
fi
"$CLUSTER" lws
"$CLUSTER" run kubectl apply --server-side -f "$POOL_CRD" -f "$ROUTE_CRD" -f test/cluster/testdata/kserve.yaml >/dev/null

# A PostgreSQL on the machine's loopback is out of reach in there, so INFERGATE_TEST_POSTGRES_SOCKET may
# give a URL of its Unix socket. Tests of several instances need one.
export INFERGATE_TEST_POSTGRES=${INFERGATE_TEST_POSTGRES_SOCKET:-}
export INFERGATE_TEST_KUBECONFIG=$TESTBED_STATE/kubeconfig INFERGATE_TEST_TESTBED=1
"$CLUSTER" run "${GO_TEST[@]}"
