package gqlhttp

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/share"
)

const (
	plainJSON   = "application/json"
	graphqlJSON = "application/graphql-response+json"
	eventStream = "text/event-stream"
)

// readRequest returns the parameters of a GET or a POST, or why they cannot be read and the status for that.
func readRequest(w http.ResponseWriter, r *http.Request, limit config.Bytes, memory share.Budget) (*graphql.RawParams, int, *fault.Error) {
	tooLarge := func() (*graphql.RawParams, int, *fault.Error) {
		return nil, http.StatusRequestEntityTooLarge, fault.New(fault.LimitExceeded, "the request is larger than %s (limits.body-bytes)", limit)
	}
	if max(r.ContentLength, int64(len(r.URL.RawQuery))) > int64(limit) {
		return tooLarge()
	}
	if r.Method == http.MethodGet {
		params, problem := parseQuery(r.URL.RawQuery)
		return params, http.StatusBadRequest, problem
	}

	// A page of any site can make a browser post a form or plain text, but not JSON.
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if charset := strings.ToLower(parameters["charset"]); mediaType != plainJSON || charset != "" && charset != "utf-8" && charset != "utf8" {
		return nil, http.StatusUnsupportedMediaType, fault.New(fault.BadInput,
			`send JSON in UTF-8 with the header "Content-Type: application/json", as in {"query": "{ viewer { name } }"}`)
	}
	data, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, int64(limit)), memory))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	} else if problem, ok := errors.AsType[*fault.Error](err); ok {
		return nil, http.StatusTooManyRequests, problem
	} else if err != nil {
		return nil, http.StatusBadRequest, fault.New(fault.BadInput, "the request's body broke off")
	}

	params, problem := parseBody(data)
	return params, http.StatusBadRequest, problem
}

func parseBody(data []byte) (*graphql.RawParams, *fault.Error) {
	var request struct {
		Query         string         `json:"query"`
		OperationName string         `json:"operationName"`
		Variables     map[string]any `json:"variables"`
		Extensions    map[string]any `json:"extensions"`
	}
	if problem := decode("the body", bytes.TrimPrefix(data, []byte("\uFEFF")), &request); problem != nil {
		return nil, problem
	}
	return requireQuery(&graphql.RawParams{
		Query:         request.Query,
		OperationName: request.OperationName,
		Variables:     request.Variables,
		Extensions:    request.Extensions,
	})
}

func parseQuery(rawQuery string) (*graphql.RawParams, *fault.Error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil || !utf8.ValidString(values.Get("query")) {
		return nil, fault.New(fault.BadInput, "the query string is not percent-encoded UTF-8")
	}
	params := &graphql.RawParams{Query: values.Get("query"), OperationName: values.Get("operationName")}
	for name, into := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
		if text := values.Get(name); text != "" {
			if problem := decode(strconv.Quote(name), []byte(text), into); problem != nil {
				return nil, problem
			}
		}
	}
	return requireQuery(params)
}

func requireQuery(params *graphql.RawParams) (*graphql.RawParams, *fault.Error) {
	if params.Query == "" && params.Extensions["persistedQuery"] == nil {
		return nil, fault.New(fault.BadInput, `the request has no "query"; try {"query": "{ viewer { name } }"}, or open /playground`)
	}
	return params, nil
}

// decode reads one JSON object, and keeps its numbers as they were written.
func decode(what string, data []byte, into any) *fault.Error {
	if !utf8.Valid(data) {
		return fault.New(fault.BadInput, "%s is not valid UTF-8", what)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		switch mismatch.Field {
		case "":
			return fault.New(fault.BadInput, "%s must be one JSON object", what)
		case "query", "operationName":
			return fault.New(fault.BadInput, "%q must be a string", mismatch.Field)
		}
		return fault.New(fault.BadInput, "%q must be an object", mismatch.Field)
	}
	switch {
	case errors.Is(err, io.EOF):
		return fault.New(fault.BadInput, "%s is empty, but must be a JSON object", what)
	case err != nil:
		return fault.New(fault.BadInput, "%s is not valid JSON: %v", what, err)
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return fault.New(fault.BadInput, "%s goes on after its JSON object", what)
	}
	return nil
}

func responseType(r *http.Request) string {
	if q := quality(r, graphqlJSON); q > 0 && q >= quality(r, plainJSON) {
		return graphqlJSON
	}
	return plainJSON
}

// wantsEvents reports whether to answer with an event stream. A client that takes JSON too gets one
// only for a subscription.
func wantsEvents(r *http.Request, op *graphql.OperationContext) bool {
	subscription := op.Operation != nil && op.Operation.Operation == ast.Subscription
	return quality(r, eventStream) > 0 && (subscription || quality(r, plainJSON)+quality(r, graphqlJSON) == 0)
}

// quality is the weight that the Accept header gives a media type by name, or 0.
func quality(r *http.Request, mediaType string) float64 {
	for item := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		if name, parameters, _ := mime.ParseMediaType(item); name == mediaType {
			if q, err := strconv.ParseFloat(parameters["q"], 64); err == nil {
				return q
			}
			return 1
		}
	}
	return 0
}
