#!/usr/bin/env bash
# Runs real vLLM in a pod of the testbed. test-engines.sh calls it, once the engine is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

# Pods reach no hub, so they get the model from the node, as Hugging Face's own tools leave it there.
INFERGATE_TEST_SNAPSHOT=$("$TOOLS/gguf/bin/hf" download --quiet HuggingFaceTB/SmolLM2-135M-Instruct --include '*.json' --include '*.safetensors')
export INFERGATE_TEST_SNAPSHOT INFERGATE_TEST_VLLM=$TOOLS/vllm
test/cluster/run.sh -run VLLM
