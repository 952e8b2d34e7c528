package dialect

import (
	"bytes"
	"slices"
	"strconv"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

// mostChoices keeps nonsense from overflowing. No engine runs more.
const mostChoices = 1 << 16

func limitFieldsOf(route Route) []string {
	switch route.Dialect {
	case Chat:
		return limitFields
	case Messages:
		return []string{"max_tokens"}
	case Responses:
		return []string{"max_output_tokens"}
	}
	return nil
}

// OutputLimit returns the most tokens that a request lets each choice have, or 0 if it sets no bound that every engine
// would heed. given is false if it has no such field at all, so that the engine's default applies.
func OutputLimit(route Route, request rawjson.Object) (limit int64, given bool) {
	for _, name := range limitFieldsOf(route) {
		raw := request.Raw(name)
		if given = given || raw != nil; !filled(raw) {
			continue
		}
		if number(raw) < 1 {
			return 0, true
		}
		limit = max(limit, number(raw)) // engines differ in which one they heed
	}
	if route.Dialect == Chat && !filled(request.First("max_tokens", "max_completion_tokens")) { // not every engine knows the third
		return 0, request.Raw("max_tokens") != nil || limit > 0
	}
	return limit, given
}

// DefaultLimit returns the limit of a request that gives none, or 0 if that is only the model's context.
func DefaultLimit(route Route, e *engine.Continuation) int64 {
	switch {
	case e != nil && route.Path == chatPath:
		return e.ChatTokens
	case e != nil && route.Path == completionsPath:
		return e.CompletionTokens
	}
	return 0
}

// Choices returns how many texts a request has the engine write.
func Choices(request rawjson.Object) int64 {
	prompts := int64(0)
	for item := range rawjson.Items(request.Raw("prompt")) {
		if item[0] == '"' || item[0] == '[' { // a list of numbers is one prompt
			prompts++
		}
	}
	each := max(1, number(request.Raw("n")), number(request.Raw("best_of")), number(request.Raw("n_cmpl")))
	return min(mostChoices, max(1, prompts)*each)
}

// number also reads "20" and 20.0, as some engines do.
func number(raw []byte) int64 {
	n, _ := strconv.ParseFloat(string(bytes.Trim(raw, `" `)), 64)
	if n > 0 {
		return int64(min(n, mostTokens))
	}
	return 0
}

// LimitEdits returns the ways to hold each choice of a request to so many tokens, the best first. If the engine
// refuses one, the next is to be tried. The last may be no edit at all: an engine refuses a limit that is above its own.
func LimitEdits(route Route, request rawjson.Object, tokens int64) [][]rawjson.Edit {
	fields, value := limitFieldsOf(route), strconv.FormatInt(tokens, 10)
	if len(fields) == 0 {
		return nil
	}
	var lowered []rawjson.Edit
	for _, name := range fields {
		if raw := request.Raw(name); filled(raw) && (number(raw) < 1 || number(raw) > tokens) {
			lowered = append(lowered, rawjson.Put(name, value))
		}
	}
	with := func(name string) []rawjson.Edit { return append(slices.Clip(lowered), rawjson.Put(name, value)) }
	switch limit, _ := OutputLimit(route, request); {
	case limit > 0:
		return [][]rawjson.Edit{lowered}
	case route.Path == chatPath: // OpenAI's reasoning models take only the second
		return [][]rawjson.Edit{with("max_tokens"), with("max_completion_tokens"), nil}
	case route.Dialect == Chat:
		return [][]rawjson.Edit{with("max_tokens"), nil}
	}
	return [][]rawjson.Edit{with(fields[0]), nil}
}
