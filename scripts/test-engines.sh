#!/usr/bin/env bash
# Runs the tests of real engines on real models, and installs what they need.
# Usage: test-engines.sh main|all [ARGUMENTS OF go test], as in: scripts/test-engines.sh all -run Ollama
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
[[ ${1:-} == main || ${1:-} == all ]] || die "Say which tests to run: main or all."
export INFERGATE_TEST_ENGINES=$1
shift

install_vllm
install_sglang
install_llama_server
install_gguf
install_chat_gguf
conda_install ollama ollama 'ollama=0.24.0=cpu*'
if [[ $INFERGATE_TEST_ENGINES == all ]]; then
  install_max
  conda_install seaweedfs weed seaweedfs
fi

# One at a time: each engine uses every core.
go test -race -count=1 -timeout 90m ./test/engines "$@"

if [[ $INFERGATE_TEST_ENGINES == all ]] && (($# == 0)); then
  scripts/test-engines-pod.sh
fi
