package engines

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// estimate returns a plan's memory for a revision, and the log of the engine that then runs it.
func (s site) estimate(revision string, args ...any) (memory gjson.Result, log string) {
	log = s.logs(s.deploy("chat", revision, args...))
	return s.Must(`query($revision: CreateRevisionInput) { planDeployment(input: {metadata: {}, initialRevision: $revision}) { memory { weightsBytes cacheBytesPerToken } } }`,
		object{"revision": parseYAML(s.t, revision, args...)}).Get("planDeployment.memory"), log
}

// logged returns the number that an expression's group finds in a log.
func logged(t *testing.T, log, expression string) float64 {
	t.Helper()
	match := regexp.MustCompile(expression).FindStringSubmatch(regexp.MustCompile(`(\d),(\d)`).ReplaceAllString(log, "$1$2"))
	require.NotNil(t, match, "%s is not in:\n%s", expression, log)
	n, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return n
}

func assertEstimate(t *testing.T, memory gjson.Result, weights, cachePerToken float64) {
	t.Logf("estimated %s; the engine reports %.0f and %.0f", memory.Raw, weights, cachePerToken)
	assert.InEpsilon(t, weights, memory.Get("weightsBytes").Float(), 0.1)
	assert.InEpsilon(t, cachePerToken, memory.Get("cacheBytesPerToken").Float(), 0.1)
}

func TestTheEstimateIsWhatLlamaCppReports(t *testing.T) {
	mainTest(t)
	memory, log := serve(t, "llama").estimate(`{model: %q, modelRuntimeConfig: {extraArgs: [-c, "4096", -ctk, q8_0, -lv, "4", -fit, "off"]}}`, chatGGUF())
	assertEstimate(t, memory, logged(t, log, `model buffer size = +([\d.]+) MiB`)*(1<<20), logged(t, log, `KV buffer size = +([\d.]+) MiB`)*(1<<20)/4096)
}

func TestTheEstimateIsWhatVLLMReports(t *testing.T) {
	mainTest(t)
	memory, log := serve(t, "vllm", "INFERGATE_HUB_URL=https://huggingface.co").estimate(`{model: %q, modelRuntimeConfig: {extraArgs: [--kv-cache-memory-bytes, "536870912"]}}`, smolLM)
	assertEstimate(t, memory, logged(t, log, `Checkpoint size: ([\d.]+) GiB`)*(1<<30), (1<<29)/logged(t, log, `KV cache size: (\d+) tokens`))
}
