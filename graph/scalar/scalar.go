// Package scalar reads and writes the API's scalars, as the function pairs that gqlgen binds.
// The message of each error reads on from the path of the value.
package scalar

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// MarshalDateTime writes RFC 3339, in UTC.
func MarshalDateTime(t time.Time) graphql.Marshaler {
	return graphql.MarshalString(t.UTC().Format(time.RFC3339Nano))
}

// UnmarshalDateTime reads RFC 3339, where a space may stand for the T, or a bare date as midnight UTC.
func UnmarshalDateTime(v any) (time.Time, error) {
	given, _ := v.(string)
	text := strings.Replace(strings.ToUpper(strings.TrimSpace(given)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			t = t.UTC()
			if t.Year() < 1 || t.Year() > 9999 {
				return time.Time{}, mismatch(v, "between the years 1 and 9999")
			}
			return t, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, text); err == nil {
			return time.Time{}, fault.New(fault.BadInput,
				"is %s, which has no time zone; write %q for UTC, or end it with an offset such as +09:00",
				Describe(v), t.Format(time.RFC3339Nano))
		}
	}
	return time.Time{}, mismatch(v, `a time such as "2030-01-31T09:00:00Z" or a date such as "2030-01-31"`)
}

// MarshalDecimal writes a string, which no client rounds.
func MarshalDecimal(d decimal.Decimal) graphql.Marshaler {
	return graphql.MarshalString(d.String())
}

// maxDigits keeps a short text such as 1e999999999 from becoming a huge number.
const maxDigits = 64

// UnmarshalDecimal reads a number, or a string that holds one.
func UnmarshalDecimal(v any) (decimal.Decimal, error) {
	text := numberText(v)
	if len(text) > maxDigits {
		return decimal.Zero, mismatch(v, "a number of at most "+strconv.Itoa(maxDigits)+" digits")
	}
	d, err := decimal.NewFromString(text)
	if err != nil {
		return decimal.Zero, mismatch(v, `a number such as 0.75 or "0.75"`)
	}
	if e := int(d.Exponent()); e < -maxDigits || e+d.NumDigits() > maxDigits {
		return decimal.Zero, mismatch(v, "a number of at most "+strconv.Itoa(maxDigits)+" digits")
	}
	return d, nil
}

// MarshalInt64 writes a number.
func MarshalInt64(n int64) graphql.Marshaler {
	return graphql.MarshalInt64(n)
}

// UnmarshalInt64 reads a whole number, or a string that holds one.
func UnmarshalInt64(v any) (int64, error) {
	n, err := strconv.ParseInt(numberText(v), 10, 64)
	if err != nil {
		return 0, mismatch(v, "a whole number that fits in 64 bits")
	}
	return n, nil
}

// MarshalQuantity writes the quantity as it was given.
func MarshalQuantity(q spec.Quantity) graphql.Marshaler {
	return graphql.MarshalString(string(q))
}

// UnmarshalQuantity reads a number or a string. Which units it may have depends on the resource, so
// they are checked with the rest of the revision.
func UnmarshalQuantity(v any) (spec.Quantity, error) {
	text := numberText(v)
	if text == "" {
		return "", mismatch(v, `a number, or a string with a unit such as "16g"`)
	}
	if _, isString := v.(string); !isString && strings.ContainsAny(text, "eE") {
		d, err := UnmarshalDecimal(v)
		return spec.Quantity(d.String()), err
	}
	return spec.Quantity(text), nil
}

// MarshalUUID writes an ID.
func MarshalUUID(id uuid.UUID) graphql.Marshaler {
	return graphql.MarshalString(id.String())
}

// UnmarshalUUID reads an ID for which no name may stand.
func UnmarshalUUID(v any) (uuid.UUID, error) {
	text, _ := v.(string)
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return uuid.Nil, mismatch(v, "a UUID")
	}
	return id, nil
}

// numberText returns a number or a string as text, and nothing for any other value.
func numberText(v any) string {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v)
	case json.Number:
		return v.String()
	case int:
		return strconv.Itoa(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		if !math.IsInf(v, 0) && !math.IsNaN(v) {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return ""
}

func mismatch(v any, want string) error {
	return fault.New(fault.BadInput, "is %s, but must be %s", Describe(v), want)
}

// Describe names an input value for a message, briefly.
func Describe(v any) string {
	const longest = 60
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	case string:
		if len(v) > longest {
			return "a long string"
		}
		return strconv.Quote(v)
	}
	if text := numberText(v); text != "" && len(text) <= longest {
		return text
	}
	return "a long number"
}
