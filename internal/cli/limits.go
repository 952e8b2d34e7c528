package cli

import (
	"fmt"
	"strconv"
	"strings"
)

// none is the value by which a flag lifts a limit.
const none = "none"

const limitFields = ` requestsPerMinute tokensPerMinute maxConcurrency priority ` + budgetFields

// countFlags are the limits of keys and tokens that are a whole number.
var countFlags = []struct{ name, field, usage string }{
	{"requests-per-minute", "requestsPerMinute", "its rate `limit`, or none"},
	{"tokens-per-minute", "tokensPerMinute", "its `limit` in model tokens, or none"},
	{"max-concurrency", "maxConcurrency", "its `requests` that may run or wait at once, or none"},
}

// withLimits marks a command that makes or changes a key or a token.
func withLimits(s *session) {
	for _, flag := range countFlags {
		s.cmd.Flags().String(flag.name, "", flag.usage)
	}
	s.cmd.Flags().String("priority", "", "high, normal or low")
	withBudget(s)
}

func withExpiry(fallback string) commandOption {
	return func(s *session) {
		s.cmd.Flags().String("expires", fallback, "a `time` from now, such as 12h or 30d, or a date")
	}
}

// flag returns the text of a flag, which is empty if it was not given and has no default.
func (s *session) flag(name string) string { return s.cmd.Flags().Lookup(name).Value.String() }

// limits adds to an input what the flags of withLimits and withExpiry say.
func (s *session) limits(input object) (object, error) {
	for _, flag := range countFlags {
		text := s.flag(flag.name)
		switch n, err := strconv.ParseInt(text, 0, 64); {
		case text == none:
			input[flag.field] = nil
		case err == nil:
			input[flag.field] = n
		case s.cmd.Flags().Changed(flag.name):
			return nil, fmt.Errorf("--%s is %q, but must be a whole number, or none", flag.name, text)
		}
	}
	if priority := s.flag("priority"); priority != "" {
		input["priority"] = strings.ToUpper(priority)
	}
	if expires := s.flag("expires"); expires == none {
		input["expiresAt"] = nil
	} else if expires != "" {
		input["expiresAt"] = relativeTime(expires, +1)
	}
	return input, s.addBudget(input)
}

func withLimitColumns(columns ...column) []column {
	return append(columns, field("REQUESTS/MIN", "requestsPerMinute"), field("TOKENS/MIN", "tokensPerMinute"), field("EXPIRES", "expiresAt"),
		field("AT ONCE", "maxConcurrency"), field("PRIORITY", "priority"), budgetColumn)
}
