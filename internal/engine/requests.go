package engine

import "infergate/internal/rawjson"

// Requests is what the gateway has to know of an engine. The zero value suits one that keeps to OpenAI's API.
type Requests struct {
	// Routes are those beyond OpenAI's and Anthropic's that callers may use.
	Routes []Route
	// UsageFields reads, by its name, each field of an answer other than usage that has token counts.
	UsageFields map[string]func(rawjson.Object) Usage
	// UsageUnasked is true if its streams end with their token counts unasked. Asking would then only move
	// them to an event that the gateway hides from the client.
	UsageUnasked bool
	// NoOrigin is true if it refuses requests from the web pages of other hosts, which the gateway has admitted.
	NoOrigin bool
	// ClosingServer is its Server header, if it closes the connection after every stream while it promises to
	// keep it. A request that crossed that close would be lost.
	ClosingServer string
	// Reserved is what a caller must not set, since it names a host that the engine will connect to.
	Reserved Reserved
	// Priority is how a caller could go ahead of others within the engine.
	Priority Reserved
	// DeadWords are in the errors that it gives once it can answer nothing more, in the moments before it exits.
	DeadWords string
	// Continuation is nil if it cannot go on with an answer that another replica began.
	Continuation *Continuation
	// Handshake is how its Handover is done.
	Handshake *Handshake
	// NoHandover lists the routes that it cannot serve with prefill and decode apart.
	NoHandover []string
	// PickAdapter, if set, returns the field that makes a route use an adapter, given the engine's name for
	// that. The field is zero where the request's model is enough. ok is false if the route would answer from
	// the base model.
	PickAdapter func(route, adapter string) (_ Field, ok bool)
}

// Continuation says how an engine goes on with a text.
type Continuation struct {
	// ChatFields make a chat go on with its last message, where it would begin a new one.
	ChatFields []rawjson.Edit
	// MayRepeat is true if some builds then begin their answer with that message.
	MayRepeat bool
	// ChatTokens and CompletionTokens are the max_tokens of a request that gives none. 0 is no limit.
	ChatTokens, CompletionTokens int64
	// TokenizeField is the field in which POST /tokenize takes a text. It answers with a list called tokens.
	TokenizeField string
}

// continueFinalMessage are the ChatFields that come from Hugging Face's chat templates.
var continueFinalMessage = []rawjson.Edit{rawjson.Put("continue_final_message", "true"), rawjson.Put("add_generation_prompt", "false")}

// Route is an engine's own route.
type Route struct {
	Path string
	// Get is true if it takes GET, and not a POST of JSON.
	Get bool
	// Generates is true if it reads a prompt and makes tokens.
	Generates bool
}

// Usage counts the tokens of one request. Prompt includes Cached.
type Usage struct {
	Prompt, Cached, Completion int64
}

// Reserved lists fields of a request's body, and headers.
type Reserved struct {
	Fields, Headers []string
	// Within names the objects whose fields the engine merges with the body's own.
	Within []string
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
