package scalar_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/graph/scalar"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

func written(m graphql.Marshaler) string {
	var out strings.Builder
	m.MarshalGQL(&out)
	return out.String()
}

func TestDateTime(t *testing.T) {
	for given, want := range map[string]string{
		"2030-01-31T09:00:00Z":          `"2030-01-31T09:00:00Z"`,
		"2030-01-31t09:00:00z":          `"2030-01-31T09:00:00Z"`,
		"2030-01-31 09:00:00.250+09:00": `"2030-01-31T00:00:00.25Z"`,
		"2030-01-31":                    `"2030-01-31T00:00:00Z"`,
	} {
		got, err := scalar.UnmarshalDateTime(given)
		require.NoError(t, err, given)
		assert.Equal(t, time.UTC, got.Location())
		assert.Equal(t, want, written(scalar.MarshalDateTime(got.In(time.FixedZone("", 3600)))))
	}
	for given, want := range map[any]string{
		"2030-01-31 09:00:00":       `no time zone; write "2030-01-31T09:00:00Z"`,
		"2030-01-31T09:00":          "no time zone",
		"2030-02-30":                "must be a time such as",
		"01/02/2030":                "must be a time such as",
		json.Number("1700000000"):   "is 1700000000, but",
		"9999-12-31T23:00:00-05:00": "between the years",
	} {
		_, err := scalar.UnmarshalDateTime(given)
		assert.ErrorContains(t, err, want, given)
		assert.Equal(t, fault.BadInput, fault.CodeOf(err))
	}
}

func TestDecimal(t *testing.T) {
	for given, want := range map[any]string{
		int64(3): `"3"`, 0.1: `"0.1"`, "-2.50": `"-2.5"`, json.Number("1e3"): `"1000"`,
		json.Number("0.12345678901234567890123"): `"0.12345678901234567890123"`,
	} {
		got, err := scalar.UnmarshalDecimal(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, written(scalar.MarshalDecimal(got)))
	}
	for _, given := range []any{"", "NaN", "1,5", true, "1e999999999", "1e-999999999", strings.Repeat("9", 65)} {
		_, err := scalar.UnmarshalDecimal(given)
		assert.Equal(t, fault.BadInput, fault.CodeOf(err), given)
	}
}

func TestQuantity(t *testing.T) {
	for given, want := range map[any]spec.Quantity{int64(2): "2", 0.5: "0.5", "16 GiB": "16 GiB", json.Number("1e9"): "1000000000"} {
		got, err := scalar.UnmarshalQuantity(given)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := scalar.UnmarshalQuantity(true)
	assert.ErrorContains(t, err, "is true, but must be a number")
}

func TestObjectKeepsNumbersAndEmptyLists(t *testing.T) {
	given := map[string]any{"a": json.Number("1.10"), "b": int64(9007199254740993), "c": []any(nil)}
	object, err := scalar.UnmarshalObject(t.Context(), given)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, scalar.MarshalObject(object).MarshalGQLContext(t.Context(), &out))
	assert.Equal(t, `{"a":1.10,"b":9007199254740993,"c":[]}`, out.String())

	_, err = scalar.UnmarshalObject(t.Context(), `{"a": 1}`)
	assert.ErrorContains(t, err, "not its JSON text")
}
