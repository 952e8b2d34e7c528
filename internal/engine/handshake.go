package engine

import "infergate/internal/rawjson"

// Handover names the way in which a request passes from a prefill replica to a decode replica. It is stored with
// the revision.
type Handover string

// The handovers.
const (
	Sequential Handover = "vllm"
	Concurrent Handover = "sglang"
)

// Handshake is what the gateway does to a request for a Handover. It has either Prefill and Decode, or Meet.
type Handshake struct {
	// Skips, if set, reports whether a request cannot be handed over. A decode replica then serves it alone.
	Skips func(body rawjson.Object) bool

	// Prefill returns the edits of the request that the prefill replica gets first.
	Prefill func(route string, body rawjson.Object) []rawjson.Edit
	// Decode returns, from the answer to that, the edits of the request that the decode replica gets next.
	Decode func(prefilled rawjson.Object) []rawjson.Edit

	// Meet returns the edits of a request that both replicas get at once, by which they find each other at a host
	// and port of the prefill replica.
	Meet func(body rawjson.Object, host string, port int) ([]rawjson.Edit, error)
}

// Handshake returns how the handover is done, or nil for the empty one.
func (h Handover) Handshake() *Handshake {
	for _, e := range All() {
		if e.Handover == h && e.Requests.Handshake != nil {
			return e.Requests.Handshake
		}
	}
	return nil
}

// batchSize counts the prompts of a request that has a list of them, or the choices of a chat that asks for
// several. It is 0 for any other request.
func batchSize(body rawjson.Object) (size int64) {
	if n := body.Int("n"); n > 1 && body.Raw("messages") != nil {
		return n
	}
	for item := range rawjson.Items(body.First("prompt", "text", "input_ids")) {
		if item[0] != '"' && item[0] != '[' { // a list of numbers is the tokens of one prompt
			break
		}
		size++
	}
	return size
}
