package simulator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
)

// sentence is repeated, a word for each token.
var sentence = strings.SplitAfter("This answer comes from the Infergate simulator, which runs no model and only repeats these words. ", " ")[:defaultTokens]

// answer is what a dialect puts into words.
type answer struct {
	id, model, label       string
	created                int64
	prompt, cached, tokens int
	includeUsage           bool
	// begun counts the tokens that the request came with, from which the answer goes on.
	begun int
}

func (a *answer) word(i int) string { return sentence[(a.begun+i)%len(sentence)] }

func (a *answer) text() string {
	var all strings.Builder
	for i := range a.tokens {
		all.WriteString(a.word(i))
	}
	return all.String()
}

// event is one server-sent event. Without data, it is the [DONE] that ends a stream.
type event struct {
	name string
	data object
}

// dialect is the shape of one route's answers.
type dialect interface {
	whole(a *answer) object
	opening(a *answer) []event
	token(a *answer, i int) event
	closing(a *answer) []event
}

func (s *Simulator) generate(d dialect) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		req, err := readRequest(r)
		if err != nil {
			return err
		}
		prompt, begun := req.promptAndAnswer()
		if prompt == "" && begun == 0 {
			return refuse(http.StatusBadRequest, "the request has no messages, prompt or input")
		}
		done, err := s.admit(r, req.Model)
		if err != nil {
			return err
		}
		defer done()

		a := &answer{
			id: "simulator-" + uuid.NewString(), created: time.Now().Unix(),
			model: cmp.Or(req.Model, s.settings.Model), label: cmp.Or(s.settings.Label, "simulator"),
			prompt: countTokens(prompt) + begun, begun: begun, tokens: req.limit(),
			includeUsage: req.StreamOptions != nil && req.StreamOptions.IncludeUsage,
		}
		offer, err := s.prepare(w, r, req, a)
		if err != nil {
			return err
		}
		if req.Stream {
			return s.stream(r.Context(), w, d, a)
		}
		if err := s.pause(r.Context(), time.Duration(a.tokens-1)*s.settings.TokenDelay); err != nil {
			return err
		}
		s.tokensGiven.Add(int64(a.tokens))
		body := d.whole(a)
		if offer != nil {
			body["kv_transfer_params"] = offer
		}
		return reply(w, body)
	}
}

// prefill reads a prompt, which takes longer the less of it is cached.
func (s *Simulator) prefill(ctx context.Context, req *request, a *answer) error {
	a.cached = min(a.prompt, s.cache.read(req.prompt()))
	s.promptTokens.Add(int64(a.prompt))
	s.cachedTokens.Add(int64(a.cached))
	return s.pause(ctx, s.settings.FirstTokenDelay+time.Duration(a.prompt-a.cached)*s.settings.PromptTokenDelay)
}

func (s *Simulator) stream(ctx context.Context, w http.ResponseWriter, d dialect, a *answer) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	breaks := everyNth(&s.breakDraws, s.settings.BreakRate)
	if err := send(w, d.opening(a)...); err != nil {
		return err
	}
	for i := range a.tokens {
		if i > 0 {
			if err := s.pause(ctx, s.settings.TokenDelay); err != nil {
				return err
			}
		}
		if err := send(w, d.token(a, i)); err != nil {
			return err
		}
		s.tokensGiven.Add(1)
		if breaks && i == a.tokens/2 {
			return errors.New("cut, as --break-rate asked")
		}
	}
	return send(w, d.closing(a)...)
}

func send(w http.ResponseWriter, events ...event) error {
	var out []byte
	for _, e := range events {
		data := []byte("[DONE]")
		if e.name != "" {
			e.data["type"] = e.name
			out = fmt.Appendf(out, "event: %s\n", e.name)
		}
		if e.data != nil {
			var err error
			if data, err = json.Marshal(e.data); err != nil {
				return err
			}
		}
		out = fmt.Appendf(out, "data: %s\n\n", data)
	}
	if _, err := w.Write(out); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
