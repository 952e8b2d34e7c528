package rawjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var objectSeeds = []string{
	`{}`, ` { } `, `[]`, `null`, `{"a":1,}`, `{,"a":1}`, `{"a":01}`, `{"a":-0.5e+10}`, `{"a":NaN}`, "{\"a\":\"\x1f\"}", "{}\x00",
	`{"model":"a","model":"b"}`, `{"mod\u0065l":"\ud83d\ude00\ud800"}`, "{\"\xff\":\"\xff\"}", `{"Model":"x"}`,
	`{"messages":[{"role":"user","content":"say \"model\": \\"}], "inner":{"model":1},` + "\r\n\t" + `"model" : "m" , "stream":true}`,
	`{"drop":[1,[2,{"x":null}],false],"drop":2,"model":"a long string, to take the eight-byte path: é ü 모델 \n\/"}`,
	`{"a":` + strings.Repeat("[", maxDepth-1) + strings.Repeat("]", maxDepth-1) + `}`,
	`{"a":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + `}`,
}

// checkObject holds Parse and With to encoding/json.
func checkObject(t *testing.T, data []byte) {
	var want map[string]json.RawMessage
	valid := json.Unmarshal(data, &want) == nil && want != nil
	o, err := Parse(data)
	if err != nil && strings.Contains(err.Error(), "more than") {
		return
	}
	require.Equal(t, valid, err == nil, "%q: %v", data, err)
	if !valid {
		return
	}
	for name, raw := range want {
		require.Equal(t, string(raw), string(o.Raw(name)), "%q", data)
	}
	var model string
	_ = json.Unmarshal(want["model"], &model)
	require.Equal(t, model, o.String("model"))
	require.Equal(t, data, o.With(Edit{Name: "never there"}))

	for _, edits := range [][]Edit{
		{{"drop", nil}}, {{"model", nil}, {"a", nil}, {"drop", nil}},
		{{"drop", nil}, {"model", []byte(`"new"`)}, {"added", []byte("0")}, {"added", []byte("1")}},
	} {
		expected := maps.Clone(want)
		for _, e := range edits {
			if expected[e.Name] = e.Value; e.Value == nil {
				delete(expected, e.Name)
			}
		}
		var got map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(o.With(edits...), &got), "%q gave %q", data, o.With(edits...))
		require.Equal(t, expected, got)
	}
	quick := scanner{data: data, checked: true}
	require.True(t, quick.value())
	require.Equal(t, len(bytes.TrimRight(data, " \t\r\n")), quick.at, "%q", data)
	var outline Outline
	outline.Write(data)
	outlined, err := Parse(outline.Bytes())
	require.NoError(t, err, "%q", data)
	for name, raw := range want {
		require.Equal(t, o.Int(name), outlined.Int(name))
		var items []json.RawMessage
		_ = json.Unmarshal(raw, &items)
		require.Len(t, slices.Collect(Items(raw)), len(items))
		for end := range Objects(raw) {
			require.Equal(t, byte('}'), raw[end-1])
		}
	}
}

func FuzzObject(f *testing.F) {
	for _, seed := range objectSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkObject)
}

func TestObjectAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const alphabet = "{}[]\",:\\ \n0-1.eEu\x00\x7f\x80tfn"
	for range 30_000 {
		data := []byte(objectSeeds[random.IntN(len(objectSeeds)-2)])
		for range 1 + random.IntN(2) {
			at := random.IntN(len(data) + 1)
			end := min(len(data), at+random.IntN(2))
			data = bytes.Join([][]byte{data[:at], data[end:]}, []byte{alphabet[random.IntN(len(alphabet))]}[:random.IntN(2)])
		}
		checkObject(t, data)
	}
}

func parse(t *testing.T, text string) Object {
	o, err := Parse([]byte(text))
	require.NoError(t, err)
	return o
}

func TestWithKeepsEveryOtherByte(t *testing.T) {
	o := parse(t, "{ \"n\" : 1.50,\n\"x\":0,\t\"model\":  \"a\", \"s\":\"\\u00e9<\" }\n")
	got := o.With(Edit{"model", Quote("b")}, Edit{"x", nil}, Edit{"y", []byte("2")})
	assert.Equal(t, "{ \"n\" : 1.50,\t\"model\":  \"b\", \"s\":\"\\u00e9<\",\"y\":2 }\n", string(got))
}

func TestParseBoundsItsIndex(t *testing.T) {
	_, err := Parse([]byte("{" + strings.Repeat(`"":0,`, maxFields) + `"":0}`))
	assert.ErrorContains(t, err, "more than 1000 fields")
}

func TestAnOutlineDoesNotDependOnHowBytesAreSplit(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":"x\\","b":[1,["]\"",{"c":2}]],"d": {"e\"":1.5,"f":[]},"g":null}`: `{"a":"","b":[],"d":{"e\"":1.5,"f":[]},"g":null}`,
		` [{"a":[NaN]}, {"b":2}]`: `[{"a":[]},{"b":2}]`,
		`"{}"`:                    ``,
		`{` + strings.Repeat(`"a":1,`, maxOutline) + `"a":1}`: ``,
	} {
		for _, size := range []int{1, 2, 3, len(text)} {
			var outline Outline
			for piece := range slices.Chunk([]byte(text), size) {
				outline.Write(piece)
			}
			assert.Equal(t, want, string(outline.Bytes()))
		}
	}
}
