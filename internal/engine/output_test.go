package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/internal/engine"
)

// test/engines makes the real engines fail. These lines are theirs, cut short.
func TestTheFirstCauseIsFoundAboveTheErrorsThatFollowIt(t *testing.T) {
	const aftermath = "\nRuntimeError: Engine core initialization failed. See root cause above.\n"
	for output, want := range map[string]string{
		"vllm: error: unrecognized arguments: --bogus 1":      "The engine has no flag --bogus:",
		"error: invalid argument: --bogus":                    "The engine has no flag --bogus:",
		"GatedRepoError: 401\nWe couldn't connect to":         "The model is gated:",
		"torch.OutOfMemoryError: CUDA out of memory.":         "The model does not fit in the memory:",
		"with config: trust_remote_code=True, dtype=bfloat16": "",
		"RuntimeError: Failed to infer device type":           "This build of vLLM finds no GPU:",
		"/usr/bin/python3: Error while finding module specification for 'sglang.launch_server' (ModuleNotFoundError: No module named 'sglang')": "SGLang is not installed",
		"ModuleNotFoundError: No module named 'sglang.srt.models.x'":                                                                            "",
		"ValueError: As of transformers v4.44, default chat template is no longer allowed":                                                      "",
		"which is larger than the available KV cache memory (1 GiB). The estimated maximum model length is 2176.":                               "The context is too long for the memory: set maxModelLen to 2176 ",
	} {
		got := engine.Diagnose(output + aftermath)
		assert.True(t, strings.HasPrefix(got, want) && (got == "") == (want == ""), "%s\ngives %q", output, got)
	}
}

func TestADiagnosisStaysShortWhateverItQuotes(t *testing.T) {
	assert.Less(t, len(engine.Diagnose("error: invalid argument: "+strings.Repeat("é", 100_000))), 600)
}

func TestTheLatestSignGivesTheStage(t *testing.T) {
	output := ""
	for _, step := range [][2]string{
		{"", "Triton is not installed."},
		{"is starting its engine", "non-default args: {}"},
		{"is fetching and loading the model", "Starting to load model org/m..."},
		{"is loading the model (50%)", "Loading safetensors checkpoint shards:   0% Completed\rLoading safetensors checkpoint shards:  50% Completed"},
		{"is warming up", "Loading weights took 0.26 seconds"},
		{"is warming up", "Using LBHNC KV cache layout."},
	} {
		output += step[1] + "\n"
		assert.Equal(t, step[0], engine.Stage(output))
	}
}
