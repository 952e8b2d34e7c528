package harness

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Prompt is a chat request. Only Model is needed.
type Prompt struct {
	Model     string
	Text      string
	MaxTokens int
	// Base comes before /v1/chat/completions, as a deployment's endpointUrl does.
	Base string
	// RequestID is sent as X-Request-Id.
	RequestID string
}

// Answer is what a chat request got, so far.
type Answer struct {
	Status int
	Header http.Header
	// Text is the tokens, or the body of a refusal.
	Text   string
	Events int
}

// Stream is an answer that has begun.
type Stream struct {
	Answer
	body  io.ReadCloser
	lines *bufio.Reader
}

// Chat streams an answer to its end. It is an error unless that is a 200 that reaches [DONE].
// Like OpenChat, it can be called from any goroutine.
func (c *Client) Chat(ctx context.Context, prompt Prompt) (Answer, error) {
	stream, err := c.OpenChat(ctx, prompt)
	if err == nil {
		err = stream.Finish()
	}
	return stream.Answer, err
}

// OpenChat returns once the answer's first event has come, so a replica is at work on it. Call Finish,
// or end ctx to hang up. The stream is never nil: after a refusal it has the status and the body.
func (c *Client) OpenChat(ctx context.Context, prompt Prompt) (*Stream, error) {
	var headers []string
	if prompt.RequestID != "" {
		headers = []string{"X-Request-Id", prompt.RequestID}
	}
	response, err := c.Send(ctx, http.MethodPost, prompt.Base+"/v1/chat/completions", Object{
		"model":      prompt.Model,
		"messages":   []Object{{"role": "user", "content": cmp.Or(prompt.Text, "Hello")}},
		"max_tokens": cmp.Or(prompt.MaxTokens, 4),
		"stream":     true,
	}, headers...)
	if err != nil {
		return &Stream{}, err
	}
	s := &Stream{Answer{Status: response.StatusCode, Header: response.Header}, response.Body, bufio.NewReader(response.Body)}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		s.Text = string(body)
		return s, fmt.Errorf("status %d: %s", s.Status, body)
	}
	if err := s.next(); err != nil {
		s.body.Close()
		return s, err
	}
	return s, nil
}

var errDone = errors.New("the answer is complete")

// Finish reads the rest of the answer. It is an error if that does not reach [DONE].
func (s *Stream) Finish() error {
	defer s.body.Close()
	for {
		if err := s.next(); errors.Is(err, errDone) {
			_, err = io.Copy(io.Discard, s.lines)
			return err
		} else if err != nil {
			return err
		}
	}
}

func (s *Stream) next() error {
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the stream broke after %d events: %w", s.Events, err)
		}
		data, isEvent := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		switch {
		case !isEvent:
			continue
		case data == "[DONE]":
			return errDone
		case gjson.Get(data, "error").Exists():
			return fmt.Errorf("the stream failed after %d events: %s", s.Events, data)
		}
		s.Events++
		s.Text += gjson.Get(data, "choices.0.delta.content").String()
		return nil
	}
}
