package telemetry

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// The gen_ai names are those of OpenTelemetry's GenAI conventions of April 2026. None of those is stable yet.

const (
	targetKey   = attribute.Key("infergate.target")
	replicaKey  = attribute.Key("infergate.replica")
	revisionKey = attribute.Key("infergate.revision")
	resumesKey  = attribute.Key("infergate.resumes")
	waitKey     = attribute.Key("infergate.waits_for")
)

var operations = map[string]string{
	"/v1/chat/completions": "chat", "/v1/responses": "chat", "/v1/messages": "chat", "/v1/completions": "text_completion", "/v1/embeddings": "embeddings",
}

func spanName(s Summary) string {
	return strings.TrimSpace(cmp.Or(operations[s.Path], s.Method) + " " + s.Model)
}

func attributes(s Summary) []attribute.KeyValue {
	all := []attribute.KeyValue{
		attribute.String("http.request.method", s.Method), attribute.String("url.path", s.Path), attribute.Int("http.response.status_code", s.Status),
		attribute.String("infergate.request_id", s.ID), attribute.String("infergate.caller", s.Caller), attribute.String("infergate.project", s.Project),
		attribute.String("infergate.outcome", s.Outcome), attribute.Int("infergate.attempts", s.Attempts),
	}
	operation := operations[s.Path]
	if operation == "" {
		return all
	}
	all = append(all,
		attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.provider.name", "infergate"),
		attribute.String("gen_ai.request.model", s.Model), attribute.String("gen_ai.response.model", s.Target), attribute.Bool("gen_ai.request.stream", s.Stream),
		attribute.Int64("gen_ai.usage.input_tokens", s.PromptTokens), attribute.Int64("gen_ai.usage.cache_read.input_tokens", s.CachedTokens),
		attribute.Int64("gen_ai.usage.output_tokens", s.CompletionTokens))
	if s.Stream {
		all = append(all, attribute.Float64("gen_ai.response.time_to_first_chunk", s.FirstTokenSeconds))
	}
	return all
}
