package fit

import (
	"cmp"
	"errors"
	"math"

	gguf "github.com/gpustack/gguf-parser-go"
	"github.com/tidwall/gjson"
)

// mostLayers is far above any model's. The parser makes lists of as many.
const mostLayers = 4096

var errNoModel = errors.New("it describes no language model")

// describeConfig reads a config.json of Hugging Face's.
func describeConfig(config []byte, weightBytes float64) (Model, error) {
	top := gjson.ParseBytes(config)
	get := func(name string) gjson.Result { // a multimodal model keeps them apart
		if inner := top.Get("text_config." + name); inner.Exists() {
			return inner
		}
		return top.Get(name)
	}
	layers, heads := get("num_hidden_layers").Float(), get("num_attention_heads").Float()
	if layers < 1 || heads < 1 || weightBytes <= 0 {
		return Model{}, errNoModel
	}
	m := Model{
		WeightBytes: weightBytes, FullLayers: layers, Context: get("max_position_embeddings").Float(),
		Heads: cmp.Or(get("num_key_value_heads").Float(), heads), HeadValues: 2 * cmp.Or(get("head_dim").Float(), get("hidden_size").Float()/heads),
	}
	if !get("quantization_config").IsObject() {
		m.WeightBits = cmp.Or(bitsOf(get("dtype").Str), bitsOf(get("torch_dtype").Str), 16)
	}
	if rank := get("kv_lora_rank").Float(); rank > 0 {
		m.Heads, m.HeadValues = 1, rank+get("qk_rope_head_dim").Float()
	}
	if get("use_sliding_window").Type != gjson.False {
		m.Window = get("sliding_window").Float()
	}
	switch kinds, every := get("layer_types"), get("sliding_window_pattern").Float(); {
	case kinds.IsArray():
		m.FullLayers, m.WindowLayers = kinds.Get(`#(=="full_attention")#|#`).Float()+kinds.Get(`#(=="attention")#|#`).Float(), kinds.Get(`#(=="sliding_attention")#|#`).Float()
	case m.Window > 0 && every > 0:
		m.FullLayers = math.Floor(layers / every)
		m.WindowLayers = layers - m.FullLayers
	case m.Window > 0:
		m.FullLayers, m.WindowLayers = 0, layers
	}
	return m, nil
}

// describeGGUF reads the header of a GGUF file, with those of its other shards.
func describeGGUF(file *gguf.GGUFFile) (Model, error) {
	name, _ := file.Header.MetadataKV.Get("general.architecture")
	if name.ValueType != gguf.GGUFMetadataValueTypeString {
		return Model{}, errNoModel
	}
	if count, ok := file.Header.MetadataKV.Get(name.ValueString() + ".block_count"); !ok || gguf.ValueNumeric[uint64](count) > mostLayers {
		return Model{}, errNoModel
	}
	a := file.Architecture()
	m := Model{
		WeightBytes: float64(file.ModelSize), SplitsLayers: true, Context: float64(a.MaximumContextLength), Window: float64(a.AttentionSlidingWindow),
		Heads: float64(a.AttentionHeadCountKV), HeadValues: float64(a.AttentionKeyLength) + float64(a.AttentionValueLength),
	}
	if a.AttentionKeyLengthMLA > 0 { // its keys are the latent, from which the values follow
		m.HeadValues = float64(a.AttentionKeyLength)
	}
	for i := range a.BlockCount {
		pattern, interval := uint64(a.AttentionSlidingWindowPattern), uint64(a.FullAttentionInterval)
		switch listed := i < uint64(len(a.AttentionSlidingWindowLayers)); {
		case a.AttentionRecurrent && !a.AttentionHybrid, interval > 0 && (i+1)%interval != 0:
		case i < uint64(len(a.AttentionHeadCountKVs)) && a.AttentionHeadCountKVs[i] == 0:
		case listed && a.AttentionSlidingWindowLayers[i], !listed && m.Window > 0 && (pattern == 0 || i%pattern < pattern-1):
			m.WindowLayers++
		default:
			m.FullLayers++
		}
	}
	return m, nil
}
