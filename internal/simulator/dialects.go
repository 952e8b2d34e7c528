package simulator

// envelope is what chat and text completions have in common.
func envelope(a *answer, kind string, choices ...object) object {
	return object{
		"id": a.id, "object": kind, "created": a.created, "model": a.model,
		"system_fingerprint": a.label, "choices": append([]object{}, choices...),
	}
}

func choice(field string, value, finishReason any) object {
	return object{"index": 0, field: value, "finish_reason": finishReason}
}

func withUsage(a *answer, body object) object {
	body["usage"] = object{
		"prompt_tokens": a.prompt, "completion_tokens": a.tokens, "total_tokens": a.prompt + a.tokens,
		"prompt_tokens_details": object{"cached_tokens": a.cached},
	}
	return body
}

func lastEvents(a *answer, kind string, last object) []event {
	events := []event{{data: envelope(a, kind, last)}}
	if a.includeUsage {
		events = append(events, event{data: withUsage(a, envelope(a, kind))})
	}
	return append(events, event{})
}

// chat is /v1/chat/completions.
type chat struct{}

func (chat) whole(a *answer) object {
	said := object{"role": "assistant", "content": a.text()}
	return withUsage(a, envelope(a, "chat.completion", choice("message", said, "length")))
}

func (chat) opening(*answer) []event { return nil }

func (chat) token(a *answer, i int) event {
	delta := object{"content": a.word(i)}
	if i == 0 {
		delta["role"] = "assistant"
	}
	return event{data: envelope(a, "chat.completion.chunk", choice("delta", delta, nil))}
}

func (chat) closing(a *answer) []event {
	return lastEvents(a, "chat.completion.chunk", choice("delta", object{}, "length"))
}

// completion is /v1/completions.
type completion struct{}

func (completion) whole(a *answer) object {
	return withUsage(a, envelope(a, "text_completion", choice("text", a.text(), "length")))
}

func (completion) opening(*answer) []event { return nil }

func (completion) token(a *answer, i int) event {
	return event{data: envelope(a, "text_completion", choice("text", a.word(i), nil))}
}

func (completion) closing(a *answer) []event {
	return lastEvents(a, "text_completion", choice("text", "", "length"))
}

// response is /v1/responses.
type response struct{}

func (response) body(a *answer, status string, output ...object) object {
	return object{
		"id": a.id, "object": "response", "created_at": a.created, "model": a.model,
		"status": status, "output": append([]object{}, output...),
	}
}

func (response) item(a *answer, content ...object) object {
	return object{"id": a.id + "-0", "type": "message", "role": "assistant", "content": append([]object{}, content...)}
}

func (response) part(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}}
}

func (r response) whole(a *answer) object {
	body := r.body(a, "completed", r.item(a, r.part(a.text())))
	body["usage"] = object{
		"input_tokens": a.prompt, "output_tokens": a.tokens, "total_tokens": a.prompt + a.tokens,
		"input_tokens_details": object{"cached_tokens": a.cached},
	}
	return body
}

func (r response) opening(a *answer) []event {
	return []event{
		{"response.created", object{"response": r.body(a, "in_progress")}},
		{"response.in_progress", object{"response": r.body(a, "in_progress")}},
		{"response.output_item.added", object{"output_index": 0, "item": r.item(a)}},
		{"response.content_part.added", object{"output_index": 0, "content_index": 0, "part": r.part("")}},
	}
}

func (response) token(a *answer, i int) event {
	return event{"response.output_text.delta", object{"output_index": 0, "content_index": 0, "delta": a.word(i)}}
}

func (r response) closing(a *answer) []event {
	part := r.part(a.text())
	return []event{
		{"response.output_text.done", object{"output_index": 0, "content_index": 0, "text": a.text()}},
		{"response.content_part.done", object{"output_index": 0, "content_index": 0, "part": part}},
		{"response.output_item.done", object{"output_index": 0, "item": r.item(a, part)}},
		{"response.completed", object{"response": r.whole(a)}},
	}
}

// message is /v1/messages.
type message struct{}

func (message) body(a *answer, stopReason any, usage object, content ...object) object {
	return object{
		"id": a.id, "type": "message", "role": "assistant", "model": a.model,
		"content": append([]object{}, content...), "stop_reason": stopReason, "usage": usage,
	}
}

// usage leaves the cached tokens out of input_tokens.
func (message) usage(a *answer) object {
	return object{"input_tokens": a.prompt - a.cached, "cache_read_input_tokens": a.cached, "output_tokens": a.tokens}
}

func (m message) whole(a *answer) object {
	return m.body(a, "max_tokens", m.usage(a), object{"type": "text", "text": a.text()})
}

// As on vLLM, a stream tells only at its end how much of the prompt was cached.
func (m message) opening(a *answer) []event {
	return []event{
		{"message_start", object{"message": m.body(a, nil, object{"input_tokens": a.prompt, "output_tokens": 0})}},
		{"content_block_start", object{"index": 0, "content_block": object{"type": "text", "text": ""}}},
	}
}

func (message) token(a *answer, i int) event {
	return event{"content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": a.word(i)}}}
}

func (m message) closing(a *answer) []event {
	return []event{
		{"content_block_stop", object{"index": 0}},
		{"message_delta", object{"delta": object{"stop_reason": "max_tokens"}, "usage": m.usage(a)}},
		{"message_stop", object{}},
	}
}
