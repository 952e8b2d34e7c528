package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"infergate/internal/gateway"
	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
	"infergate/internal/spec"
)

type verdict int

const (
	// failed is a line that would fail again.
	failed verdict = iota
	succeeded
	// unlucky is one that may do better another time, and postponed one that has not had its chance.
	unlucky
	postponed
	// fatal is one after which no other can run.
	fatal
)

// outcome is what became of one try at a line.
type outcome struct {
	verdict verdict
	// overloaded is true if fewer lines should be sent at once.
	overloaded bool
	retryAfter time.Duration

	status int
	body   []byte
	// problem is set in the place of an answer, and for a fatal one.
	problem *spec.BatchProblem
	usage   usage
}

type usage struct{ input, cached, output, reasoning int64 }

var errAnswerTooLong = &spec.BatchProblem{Code: "response_too_large", Message: "The answer has over " + mostLineBytes.String() + ". Ask for less in one line."}

var errNoMemory = errors.New("there is no memory for the answer now")

// answer is the sink of one line.
type answer struct {
	head    gateway.Head
	body    []byte
	reserve func(int64) error
}

func (a *answer) Begin(head gateway.Head) { a.head = head }
func (a *answer) Flush() error            { return nil }

func (a *answer) Write(p []byte) error {
	if len(a.body)+len(p) > int(mostLineBytes) {
		return errAnswerTooLong
	}
	a.body = append(a.body, p...)
	if a.reserve(3*int64(len(p))) != nil { // it is copied into its result, and then for the database
		return errNoMemory
	}
	return nil
}

// judge takes an answer, and the gateway's error if that is not whole.
func judge(a *answer, err error) outcome {
	switch {
	case errors.Is(err, errAnswerTooLong):
		return outcome{problem: errAnswerTooLong}
	case errors.Is(err, errNoMemory):
		return outcome{verdict: postponed, overloaded: true}
	case err != nil:
		return outcome{verdict: unlucky, problem: &spec.BatchProblem{Code: "incomplete_response", Message: "The answer broke off. Send the line again."}}
	}
	body, _ := rawjson.Parse(a.body)
	seconds, _ := strconv.Atoi(a.head.Header.Get("Retry-After"))
	o := outcome{status: a.head.Status, body: a.body, retryAfter: time.Duration(seconds) * time.Second}
	ours, code := a.head.Replica == nil, body.Object("error").String("code")
	busy := o.status == http.StatusTooManyRequests || o.status == http.StatusServiceUnavailable
	switch {
	case o.status < http.StatusMultipleChoices:
		o.verdict, o.usage = succeeded, usageOf(body.Object("usage"))
	case ours && slices.Contains([]string{refusal.InsufficientQuota, "invalid_api_key", "model_not_found", "model_ambiguous"}, code):
		o.verdict, o.problem = fatal, &spec.BatchProblem{Code: code, Message: body.Object("error").String("message")}
	case ours && busy:
		// The maker's own limits say nothing of the model, whose lane others share.
		o.verdict, o.overloaded = postponed, slices.Contains([]string{"queue_full", "queue_timeout", "provider_failed"}, code)
	case (busy || o.status >= http.StatusInternalServerError) && a.head.Header.Get("X-Should-Retry") != "false":
		o.verdict, o.overloaded = unlucky, busy
	}
	return o
}

// usageOf reads the names of chat completions, and those of responses.
func usageOf(u rawjson.Object) usage {
	count := func(o rawjson.Object, name string) int64 { return min(max(0, o.Int(name)), 1<<32) }
	return usage{
		input: max(count(u, "prompt_tokens"), count(u, "input_tokens")), output: max(count(u, "completion_tokens"), count(u, "output_tokens")),
		cached:    max(count(u.Object("prompt_tokens_details"), "cached_tokens"), count(u.Object("input_tokens_details"), "cached_tokens")),
		reasoning: max(count(u.Object("completion_tokens_details"), "reasoning_tokens"), count(u.Object("output_tokens_details"), "reasoning_tokens")),
	}
}

// encode returns the line of an output or error file.
func (o outcome) encode(requestID, customID string) []byte {
	type response struct {
		Status    int    `json:"status_code"`
		RequestID string `json:"request_id"`
		Body      any    `json:"body"`
	}
	result := struct {
		ID       string    `json:"id"`
		CustomID string    `json:"custom_id"`
		Response *response `json:"response"`
		Error    object    `json:"error"`
	}{ID: requestID, CustomID: customID}
	switch body := bytes.ToValidUTF8(o.body, []byte("\uFFFD")); {
	case o.problem != nil:
		result.Error = object{"code": o.problem.Code, "message": o.problem.Message}
	case json.Valid(body):
		result.Response = &response{o.status, requestID, json.RawMessage(body)}
	default:
		result.Response = &response{o.status, requestID, string(body)}
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result) // all of it is valid
	return line.Bytes()
}
