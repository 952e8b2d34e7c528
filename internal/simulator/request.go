package simulator

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	defaultTokens = 16
	mostTokens    = 1 << 20
)

// request has the fields that the simulator reads, of every JSON route.
type request struct {
	Model string `json:"model"`

	System       text   `json:"system"`
	Instructions text   `json:"instructions"`
	Messages     text   `json:"messages"`
	Prompt       text   `json:"prompt"`
	Input        text   `json:"input"`
	Query        string `json:"query"`
	Documents    text   `json:"documents"`

	ContinueFinalMessage bool   `json:"continue_final_message"`
	Choices              int    `json:"n"`
	MinTokens            int    `json:"min_tokens"`
	MaxTokens            *int   `json:"max_tokens"`
	MaxCompletionTokens  *int   `json:"max_completion_tokens"`
	MaxOutputTokens      *int   `json:"max_output_tokens"`
	EncodingFormat       string `json:"encoding_format"`
	Stream               bool   `json:"stream"`
	StreamOptions        *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	Transfer      *transfer         `json:"kv_transfer_params"`
	BootstrapHost oneOrMany[string] `json:"bootstrap_host"`
	BootstrapPort oneOrMany[int]    `json:"bootstrap_port"`
	BootstrapRoom oneOrMany[int64]  `json:"bootstrap_room"`
}

func readRequest(r *http.Request) (*request, error) {
	// Only once the body has been read to its end does the server notice a hang-up.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	var req request
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, refuse(http.StatusBadRequest, "the simulator cannot read the body: %v", err)
	}
	switch limit := req.limit(); {
	case limit < 1 || limit > mostTokens:
		return nil, refuse(http.StatusBadRequest, "max_tokens is %d, but must be from 1 to %d", limit, mostTokens)
	case req.MinTokens > limit:
		return nil, refuse(http.StatusBadRequest, "min_tokens must not be above max_tokens")
	case req.StreamOptions != nil && !req.Stream:
		return nil, refuse(http.StatusBadRequest, "stream_options needs stream to be true")
	}
	return &req, nil
}

// limit is how many tokens to make.
func (r *request) limit() int {
	return *cmp.Or(r.MaxOutputTokens, r.MaxCompletionTokens, r.MaxTokens, new(defaultTokens))
}

// manySequences reports whether a real engine would make more than one sequence of the request.
func (r *request) manySequences() bool {
	return r.Choices > 1 || len(r.Prompt) > 1 && r.Prompt[0] != tokenID // a list of IDs is one prompt
}

// tokenID stands for a token that a request gives by its ID.
var tokenID = strings.Repeat("#", bytesPerToken)

func (r *request) prompt() string {
	return strings.Join(slices.Concat(r.System, r.Instructions, r.Messages, r.Prompt, r.Input), "\n")
}

func (s *Simulator) serves(model string) bool {
	return model == "" || slices.Contains(s.settings.names(), model)
}

// text is the words of a field, one string for each item if it is a list.
type text []string

func (t *text) UnmarshalJSON(data []byte) error {
	var items oneOrMany[any]
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*t = nil
	for _, item := range items {
		*t = append(*t, words(item))
	}
	return nil
}

func words(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case float64:
		return tokenID
	case map[string]any:
		return words(v["content"]) + words(v["text"])
	case []any:
		var all strings.Builder
		for _, item := range v {
			all.WriteString(words(item))
		}
		return all.String()
	}
	return ""
}

// oneOrMany reads a value, or a list of them.
type oneOrMany[T any] []T

func (o *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(o))
	}
	*o = make([]T, 1)
	return json.Unmarshal(data, &(*o)[0])
}
