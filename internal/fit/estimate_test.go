package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const llama8B = `{"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8, "hidden_size": 4096, "max_position_embeddings": 131072, "torch_dtype": "bfloat16"}`

func estimate(t *testing.T, config string, weights float64, s Setup) Estimate {
	m, err := describeConfig([]byte(config), weights)
	require.NoError(t, err)
	s.Devices, s.Stages, s.Usable = max(1, s.Devices), max(1, s.Stages), usualUtilization
	return m.Estimate(s)
}

// The first three are from table 1 of arXiv 2505.09343, and the last from llama.cpp's pull request 10136.
func TestThePublishedFigures(t *testing.T) {
	for config, want := range map[string]int64{
		`{"num_hidden_layers": 61, "num_attention_heads": 128, "num_key_value_heads": 128, "kv_lora_rank": 512, "qk_rope_head_dim": 64}`:                             70_272,
		`{"num_hidden_layers": 80, "num_attention_heads": 64, "num_key_value_heads": 8, "hidden_size": 8192, "sliding_window": 131072, "use_sliding_window": false}`: 327_680,
		`{"num_hidden_layers": 126, "num_attention_heads": 128, "num_key_value_heads": 8, "hidden_size": 16384}`:                                                     516_096,
	} {
		assert.Equal(t, want, estimate(t, config, 1, Setup{}).CacheBytesPerToken)
	}
	e := estimate(t, llama8B, 16_060_522_496, Setup{Context: 4096})
	assert.Equal(t, []int64{16_060_522_496, 512 << 20}, []int64{e.WeightsBytes, e.NeededBytes - e.WeightsBytes - workingBytes})
}

func TestWhatChangesTheEstimate(t *testing.T) {
	const latent = `{"num_hidden_layers": 2, "num_attention_heads": 8, "kv_lora_rank": 30, "qk_rope_head_dim": 2, "quantization_config": {}}`
	const mixed = `{"torch_dtype": "float32", "text_config": {"num_hidden_layers": 4, "num_attention_heads": 1, "head_dim": 1, "sliding_window": 100,
		"max_position_embeddings": 10000, "layer_types": ["sliding_attention", "linear_attention", "sliding_attention", "full_attention"]}}`
	for name, c := range map[string]struct {
		config            string
		setup             Setup
		weights, perToken int64
	}{
		"heads are divided":      {llama8B, Setup{Devices: 4}, 400, 32_768},
		"down to one":            {llama8B, Setup{Devices: 16}, 100, 16_384},
		"layers are divided":     {llama8B, Setup{Devices: 16, Stages: 2}, 100, 8192},
		"smaller types":          {llama8B, Setup{WeightBits: 8, CacheBits: 8}, 800, 65_536},
		"a latent is kept whole": {latent, Setup{Devices: 4, WeightBits: 8}, 400, 128},
		"32 bits load as 16":     {mixed, Setup{}, 800, 12},
	} {
		e := estimate(t, c.config, 1600, c.setup)
		assert.Equal(t, []int64{c.weights, c.perToken}, []int64{e.WeightsBytes, e.CacheBytesPerToken}, name)
	}
	assert.EqualValues(t, 800+workingBytes+4*(10_000+2*(100+windowSlack)), estimate(t, mixed, 1600, Setup{}).NeededBytes)
}

func TestAModelThatDoesNotFitIsToldWhatWould(t *testing.T) {
	assert.Contains(t, estimate(t, llama8B, 16e9, Setup{DeviceBytes: 24 << 30}).Problem, "It would fit with 2 devices, or with a maxModelLen of 32768, or with weights of 4 bits.")
	assert.Empty(t, estimate(t, llama8B, 16e9, Setup{DeviceBytes: 24 << 30, Context: 32768}).Problem)
}
