package proxy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

// endpoint is a route of the known engines that callers may use. The zero value stands for any other.
type endpoint struct {
	method string
	// generates is true if it reads a prompt and makes tokens.
	generates bool
	// streamOptions is true if a stream's usage can be asked for in stream_options.
	streamOptions bool
	// form is true if it takes a multipart form. Other posts take JSON.
	form bool
}

// endpoints is all that callers reach of a known engine. Paths are compared as they were sent, so no other
// spelling can lead to its admin routes.
var endpoints = map[string]endpoint{
	"/v1/chat/completions": {method: http.MethodPost, generates: true, streamOptions: true},
	"/v1/completions":      {method: http.MethodPost, generates: true, streamOptions: true},
	"/v1/responses":        {method: http.MethodPost, generates: true},
	"/v1/messages":         {method: http.MethodPost, generates: true},
	"/generate":            {method: http.MethodPost, generates: true},
	"/generate_stream":     {method: http.MethodPost, generates: true},
	"/completion":          {method: http.MethodPost, generates: true},
	"/infill":              {method: http.MethodPost, generates: true},

	"/v1/embeddings":            {method: http.MethodPost},
	"/v1/rerank":                {method: http.MethodPost},
	"/v2/rerank":                {method: http.MethodPost},
	"/rerank":                   {method: http.MethodPost},
	"/v1/reranking":             {method: http.MethodPost},
	"/reranking":                {method: http.MethodPost},
	"/v2/embed":                 {method: http.MethodPost},
	"/embedding":                {method: http.MethodPost},
	"/embeddings":               {method: http.MethodPost},
	"/v1/score":                 {method: http.MethodPost},
	"/score":                    {method: http.MethodPost},
	"/v1/classify":              {method: http.MethodPost},
	"/classify":                 {method: http.MethodPost},
	"/pooling":                  {method: http.MethodPost},
	"/v1/messages/count_tokens": {method: http.MethodPost},
	"/tokenize":                 {method: http.MethodPost},
	"/detokenize":               {method: http.MethodPost},
	"/apply-template":           {method: http.MethodPost},
	"/v1/audio/speech":          {method: http.MethodPost},
	"/v1/audio/transcriptions":  {method: http.MethodPost, form: true},
	"/v1/audio/translations":    {method: http.MethodPost, form: true},

	"/v1/realtime":  {method: http.MethodGet},
	"/v1/simulator": {method: http.MethodGet},
	"/health":       {method: http.MethodGet},
	"/version":      {method: http.MethodGet},
}

func (c *call) parsePath() error {
	if rest, ok := strings.CutPrefix(c.path, "/d/"); ok && c.domain == nil {
		segment, _, _ := strings.Cut(rest, "/")
		id, port, hasPort := strings.Cut(segment, ":")
		if c.target, ok = spec.ParseID(id); !ok || c.target == uuid.Nil || hasPort && port == "" {
			return refusal(http.StatusNotFound, "deployment_not_found",
				"The path must begin with /d/<deployment ID> or /d/<deployment ID>:<port>, as the deployment's urls do.")
		}
		cut := len("/d/") + len(segment)
		if c.port, c.prefix, c.path = port, c.path[:cut], c.path[cut:]; c.path == "" {
			c.path = "/"
		}
	}
	if e := endpoints[c.path]; e.method == c.r.Method && c.port == "" {
		c.endpoint = e
	}
	return nil
}

// byModel reports whether only the model that a request names says where it is to go.
func (c *call) byModel() bool { return c.domain == nil && c.target == uuid.Nil }

// allowed refuses what a revision's engine must not be sent. Its servingPort may be empty if it is not running.
func (c *call) allowed(revision *route.Revision, servingPort string) error {
	if revision == nil || !revision.Known || c.port != "" && c.port != servingPort {
		return nil
	}
	if c.endpoint.method != "" {
		return cmp.Or(c.body.malformed, c.unsupported(revision))
	}
	if e, ok := endpoints[c.path]; ok && c.port == "" {
		c.w.Header().Set("Allow", e.method)
		return refusal(http.StatusMethodNotAllowed, "method_not_allowed", "%s takes %s, not %s.", c.path, e.method, c.r.Method)
	}
	return refusal(http.StatusNotFound, "route_not_allowed",
		"%s %s%s is not open to callers. Only the engine's inference routes are, such as POST /v1/chat/completions.",
		c.r.Method, c.prefix, clip(c.path))
}

// unsupported refuses a request to an open route that the engine would answer wrongly, or die of.
func (c *call) unsupported(revision *route.Revision) error {
	if _, ok := c.adapterField(revision); !ok {
		return refusal(http.StatusBadRequest, "adapter_unsupported",
			"On %s this engine ignores adapters, and would answer from the base model. Use /v1/chat/completions or /v1/completions.", c.path)
	}
	if revision.Handshake != route.NoHandshake && slices.Contains(revision.Requests.NoHandover, c.path) {
		return refusal(http.StatusBadRequest, "route_unsupported",
			"This engine cannot serve %s with prefill and decode apart. Use /v1/chat/completions or /v1/completions.", c.path)
	}
	return nil
}
