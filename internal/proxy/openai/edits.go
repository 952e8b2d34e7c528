package openai

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// TransferField carries vLLM's handshake, both in requests and in the prefill's answer.
const TransferField = "kv_transfer_params"

var transferFields = []Edit{
	{Name: TransferField}, {Name: "ec_transfer_params"}, {Name: "bootstrap_host"}, {Name: "bootstrap_port"}, {Name: "bootstrap_room"},
}

// DropTransfer returns the edits that remove the fields of both handshakes. They name a host that the engine
// will connect to, so they are never a client's to set. The result may be shared.
func (o Object) DropTransfer() []Edit {
	const extras = "vllm_xargs" // vLLM merges these with the top-level fields
	raw := o.Raw(extras)
	if len(raw) == 0 || raw[0] != '{' {
		return transferFields
	}
	return append(slices.Clip(transferFields), Edit{extras, o.Object(extras).With(transferFields...)})
}

// Set returns the edit that gives a field a value. The field is in the object called within, unless that is "".
func (o Object) Set(within, name string, value any) Edit {
	encoded, _ := json.Marshal(value)
	if within == "" {
		return Edit{name, encoded}
	}
	return Edit{within, o.Object(within).With(Edit{name, encoded})}
}

// Several reports whether a request may make more than one sequence, from several prompts or as several choices.
func (o Object) Several() bool {
	// Engines take "2" and 2.0 for a number too, so only what is surely one counts as one.
	n := string(o.Raw("n"))
	return n != "" && n != "1" && n != "null" || o.batch() > 1 || o.True("use_beam_search") || bytes.HasPrefix(o.Raw("prompt_embeds"), []byte("["))
}

// PrefillOnly returns the edits that make a request to path the first leg of vLLM's handshake.
func (o Object) PrefillOnly(path string) []Edit {
	limit, one := "max_tokens", []byte("1")
	if path == "/v1/responses" {
		limit = "max_output_tokens"
	}
	edits := []Edit{
		{"stream", []byte("false")}, {"stream_options", nil},
		{limit, one}, {"min_tokens", nil}, {"min_completion_tokens", nil},
		{TransferField, []byte(`{"do_remote_decode":true,"do_remote_prefill":false,` +
			`"remote_engine_id":null,"remote_block_ids":null,"remote_host":null,"remote_port":null}`)},
	}
	if o.Raw("max_completion_tokens") != nil {
		edits = append(edits, Edit{"max_completion_tokens", one})
	}
	return edits
}

// maxBatch bounds the rooms of one request, each of which adds to its body.
const maxBatch = 4096

// Bootstrap returns the edits that send both legs of SGLang's handshake to new rooms on a prefill replica.
func (o Object) Bootstrap(host string, port int) ([]Edit, error) {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	batch := o.batch()
	if batch > maxBatch {
		return nil, fmt.Errorf("has a batch of %d, but the limit is %d", batch, maxBatch)
	}
	each := func(value func() []byte) []byte {
		if batch == 0 {
			return value()
		}
		values := make([][]byte, batch)
		for i := range values {
			values[i] = value()
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",")))
	}
	return []Edit{
		{"bootstrap_host", each(func() []byte { return Quote(host) })},
		{"bootstrap_port", each(func() []byte { return strconv.AppendInt(nil, int64(port), 10) })},
		{"bootstrap_room", each(func() []byte { return strconv.AppendInt(nil, rand.Int64(), 10) })},
	}, nil
}

// batch counts the items that SGLang makes of a request. It is 0 for a request that is not a batch.
func (o Object) batch() (items int64) {
	if n := o.Int("n"); n > 1 && o.Raw("messages") != nil {
		return n
	}
	s := scanner{data: o.first("prompt", "text", "input_ids")}
	s.list('[', ']', func() bool {
		if c := s.peek(); c != '"' && c != '[' { // a list of numbers is the tokens of one prompt
			return false
		}
		items++
		return s.value()
	})
	return items
}

// AskUsage returns the edit that makes a stream end with its usage, unless it will already or is no stream.
func (o Object) AskUsage() (Edit, bool) {
	const name = "stream_options"
	raw, options := o.Raw(name), o.Object(name)
	malformed := !options.Valid() && raw != nil && string(raw) != "null" // for the engine to refuse
	if !o.True("stream") || options.True("include_usage") || malformed {
		return Edit{}, false
	}
	return Edit{name, options.With(Edit{"include_usage", []byte("true")})}, true
}
