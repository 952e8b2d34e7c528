package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

// This file lets a message be continued as a chat, which is also what the engines make of it.

type object = map[string]any

// sharedFields mean the same in both dialects.
var sharedFields = []string{"model", "stream", "max_tokens", "temperature", "top_p", "top_k", "chat_template_kwargs", "cache_salt"}

// block is a part of a message's content.
type block struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	Content              content
	Source               struct {
		URL, Data string
		MediaType string `json:"media_type"`
	}
}

// content is a list of blocks, which a request may also give as one string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

// chatOfMessages returns the chat that a request for a message stands for. It is not Valid if there is none.
func chatOfMessages(request rawjson.Object) (chat rawjson.Object) {
	var in struct {
		System   content
		Messages []struct {
			Role    string
			Content content
		}
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
		}
	}
	// How thinking is turned on or off in a chat differs between engines and models.
	if json.Unmarshal(request.With(), &in) != nil || filled(request.Raw("thinking")) {
		return chat
	}
	var messages, tools []object
	var system strings.Builder
	for _, b := range in.System {
		if !strings.HasPrefix(b.Text, billingLine[1:]) {
			system.WriteString(b.Text)
		}
	}
	if system.Len() > 0 {
		messages = append(messages, object{"role": "system", "content": system.String()})
	}
	for _, m := range in.Messages {
		more, ok := chatMessages(m.Role, m.Content)
		if messages = append(messages, more...); !ok {
			return chat
		}
	}
	for _, t := range in.Tools {
		// A struct keeps the order of the fields, which a template puts into the prompt.
		tools = append(tools, object{"type": "function", "function": struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		}{t.Name, t.Description, t.InputSchema}})
	}
	out := object{"messages": messages}
	for _, name := range sharedFields {
		if raw := request.Raw(name); raw != nil {
			out[name] = json.RawMessage(raw)
		}
	}
	if stops := request.Raw("stop_sequences"); filled(stops) {
		out["stop"] = json.RawMessage(stops)
	}
	if tools != nil {
		out["tools"], out["tool_choice"] = tools, cmp.Or(request.Object("tool_choice").String("type"), "auto")
	}
	chat, _ = rawjson.Parse(encode(out))
	return chat
}

// chatMessages returns the messages that one of Anthropic's becomes. ok is false for a block that has no form there.
func chatMessages(role string, blocks content) (messages []object, ok bool) {
	var parts, calls []object
	for _, b := range blocks {
		switch b.Type {
		case "text":
			parts = append(parts, object{"type": "text", "text": b.Text})
		case "image":
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": cmp.Or(b.Source.URL, "data:"+b.Source.MediaType+";base64,"+b.Source.Data)}})
		case "tool_use":
			calls = append(calls, object{"id": b.ID, "type": "function", "function": object{"name": b.Name, "arguments": cmp.Or(string(b.Input), "{}")}})
		case "tool_result":
			var texts []string
			for _, part := range b.Content {
				if texts = append(texts, part.Text); part.Type != "text" {
					return nil, false
				}
			}
			messages = append(messages, object{"role": "tool", "tool_call_id": b.ToolUseID, "content": strings.Join(texts, "\n")})
		default:
			return nil, false
		}
	}
	message := object{"role": role}
	if len(parts) == 1 && parts[0]["type"] == "text" {
		message["content"] = parts[0]["text"]
	} else if parts != nil {
		message["content"] = parts
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	if len(message) > 1 {
		messages = append(messages, message)
	}
	return messages, true
}

// messageWriter continues a message from the chunks of a chat.
type messageWriter struct {
	// blocks counts the content blocks that have ended, and so is the index of the one that is open.
	blocks         int64
	inText, inCall bool
	// finished is true if the caller has the message's stop reason already.
	finished     bool
	finish, stop string
	usage        engine.Usage
}

func (w *messageWriter) piece(out []byte, p piece) []byte {
	if p.text != "" {
		if !w.inText {
			out = w.begin(out, object{"type": "text", "text": ""})
			w.inText = true
		}
		out = messageEvent(out, "content_block_delta", object{"index": w.blocks, "delta": object{"type": "text_delta", "text": p.text}})
	}
	for _, call := range rawjson.Objects(p.toolCalls) {
		function := call.Object("function")
		if name := function.String("name"); name != "" {
			out = w.begin(out, object{"type": "tool_use", "id": call.String("id"), "name": name, "input": object{}})
			w.inCall = true
		}
		if arguments := function.String("arguments"); arguments != "" {
			out = messageEvent(out, "content_block_delta", object{"index": w.blocks, "delta": object{"type": "input_json_delta", "partial_json": arguments}})
		}
	}
	if p.finish != "" {
		w.finish, w.stop = p.finish, p.stop
	}
	if p.usage != nil {
		w.usage = *p.usage
	}
	return out
}

func (w *messageWriter) begin(out []byte, block object) []byte {
	out = w.endBlock(out)
	return messageEvent(out, "content_block_start", object{"index": w.blocks, "content_block": block})
}

func (w *messageWriter) endBlock(out []byte) []byte {
	if w.inText || w.inCall {
		out = messageEvent(out, "content_block_stop", object{"index": w.blocks})
		w.blocks, w.inText, w.inCall = w.blocks+1, false, false
	}
	return out
}

func (w *messageWriter) done(out []byte) []byte {
	if !w.finished {
		if w.finish == "" {
			return out // a stream that ends so is cut short
		}
		delta := object{"stop_reason": cmp.Or(map[string]string{"length": "max_tokens", "tool_calls": "tool_use"}[w.finish], "end_turn"), "stop_sequence": nil}
		if w.stop != "" {
			delta["stop_reason"], delta["stop_sequence"] = "stop_sequence", w.stop
		}
		u := w.usage
		out = messageEvent(w.endBlock(out), "message_delta", object{
			"delta": delta, "usage": object{"input_tokens": u.Prompt - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Completion},
		})
	}
	return messageEvent(out, "message_stop", object{})
}

func (w *messageWriter) failure(out, data []byte) []byte {
	chunk, _ := rawjson.Parse(data)
	return messageEvent(out, "error", object{"error": object{"type": "api_error", "message": chunk.Object("error").String("message")}})
}

func messageEvent(out []byte, name string, data object) []byte {
	data["type"] = name
	return fmt.Appendf(out, "event: %s\ndata: %s\n", name, encode(data))
}
