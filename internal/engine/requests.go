package engine

// Requests is what the gateway has to know of an engine's routes. The zero value is vLLM's way.
type Requests struct {
	// UsageUnasked is true if its streams end with their token counts unasked. Asking would then only move
	// them to an event that the gateway hides from the client.
	UsageUnasked bool
	// NoOrigin is true if it refuses requests from the web pages of other hosts, which the gateway has admitted.
	NoOrigin bool
	// NoHandover lists the routes that it cannot serve with prefill and decode apart.
	NoHandover []string
	// PickAdapter, if set, returns the field that makes a route use an adapter, given the engine's name for
	// that. The field is zero where the request's model is enough. ok is false if the route would answer from
	// the base model.
	PickAdapter func(route, adapter string) (_ Field, ok bool)
}

// Field is a value for a request's body.
type Field struct {
	// Within names the object that has the field, unless that is the body itself.
	Within string
	Name   string
	Value  any
}

// readsNoWeights reports whether a route gives the same answer with any adapter.
func readsNoWeights(route string) bool {
	switch route {
	case "/tokenize", "/detokenize", "/apply-template", "/v1/messages/count_tokens":
		return true
	}
	return false
}
