package dialect

import (
	"net/http"

	"infergate/internal/engine"
	"infergate/internal/gateway/refusal"
)

// Route is a request's method and path, and what they ask for.
type Route struct {
	// Path is spelled as the client did.
	Method, Path string
	Dialect      *Dialect
	// Allowed is true of the routes that callers may use on a known engine. The fields below are set only for those.
	Allowed bool
	// Standard is true of those that are OpenAI's or Anthropic's, and not an engine's own.
	Standard bool
	// Generates is true if it reads a prompt and makes tokens.
	Generates bool
	// Form is true if it takes a multipart form. Other posts take JSON.
	Form bool
	// Resumes is true if another replica can go on with its streams.
	Resumes bool
}

const (
	chatPath        = "/v1/chat/completions"
	completionsPath = "/v1/completions"
)

// allowed has those routes by their paths. Those are compared as they were sent, so that no other spelling can
// lead to an engine's admin routes.
var allowed = withEngineRoutes(
	Route{Method: http.MethodPost, Path: chatPath, Dialect: Chat, Generates: true, Resumes: true},
	Route{Method: http.MethodPost, Path: completionsPath, Dialect: Chat, Generates: true, Resumes: true},
	Route{Method: http.MethodPost, Path: "/v1/responses", Dialect: Responses, Generates: true},
	Route{Method: http.MethodPost, Path: "/v1/messages", Dialect: Messages, Generates: true, Resumes: true},
	Route{Method: http.MethodPost, Path: "/v1/messages/count_tokens", Dialect: Messages},
	Route{Method: http.MethodPost, Path: "/v1/embeddings", Dialect: Plain},
	Route{Method: http.MethodPost, Path: "/v1/rerank", Dialect: Plain},
	Route{Method: http.MethodPost, Path: "/v1/audio/speech", Dialect: Plain},
	Route{Method: http.MethodPost, Path: "/v1/audio/transcriptions", Dialect: Plain, Form: true},
	Route{Method: http.MethodPost, Path: "/v1/audio/translations", Dialect: Plain, Form: true},
	Route{Method: http.MethodGet, Path: "/v1/realtime", Dialect: Plain},
	Route{Method: http.MethodGet, Path: "/health", Dialect: Plain},
)

func withEngineRoutes(routes ...Route) map[string]Route {
	for i := range routes {
		routes[i].Standard = true
	}
	for _, own := range engine.Combined().Routes {
		r := Route{Method: http.MethodPost, Path: own.Path, Dialect: Plain, Generates: own.Generates}
		if own.Get {
			r.Method = http.MethodGet
		}
		routes = append(routes, r)
	}
	byPath := map[string]Route{}
	for _, r := range routes {
		r.Allowed = true
		byPath[r.Path] = r
	}
	return byPath
}

// FindRoute returns the route of a request.
func FindRoute(method, path string) Route {
	r, found := allowed[path]
	switch {
	case !found:
		return OtherRoute(method, path)
	case r.Method != method:
		return Route{Method: method, Path: path, Dialect: r.Dialect}
	}
	return r
}

// OtherRoute returns a route that means nothing to the gateway.
func OtherRoute(method, path string) Route { return Route{Method: method, Path: path, Dialect: Plain} }

// Inference reports whether the route is an allowed one that takes a body.
func (r Route) Inference() bool { return r.Allowed && r.Method == http.MethodPost }

// Reads reports whether a standard route has the model read a text, and generates no tokens, as for an embedding.
func (r Route) Reads() bool { return r.Standard && r.Inference() && r.Dialect == Plain && !r.Form }

// WrongMethod returns the refusal of a route that is allowed with another method, or nil.
func (r Route) WrongMethod() error {
	other, found := allowed[r.Path]
	if !found || other.Method == r.Method {
		return nil
	}
	e := refusal.New(http.StatusMethodNotAllowed, "method_not_allowed", "%s takes %s, not %s.", r.Path, other.Method, r.Method)
	e.Allow = other.Method
	return e
}
