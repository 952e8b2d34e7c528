package openai

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"mime/multipart"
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
	o.Prompt()
	o.batch()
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

func TestAskUsage(t *testing.T) {
	for body, want := range map[string]string{
		`{"stream":true}`:                                                `{"include_usage":true}`,
		`{"stream":true,"stream_options":null}`:                          `{"include_usage":true}`,
		`{"stream":true,"stream_options":{"x":1,"include_usage":false}}`: `{"x":1,"include_usage":true}`,
		`{"stream":true,"stream_options":{"include_usage":true}}`:        "",
		`{"stream":true,"stream_options":7}`:                             "",
		`{"stream":false}`:                                               "",
	} {
		edit, _ := parse(t, body).AskUsage()
		assert.Equal(t, want, string(edit.Value), body)
	}
}

func TestBootstrapGivesEachItemARoom(t *testing.T) {
	for body, want := range map[string]string{
		`{"prompt":"a"}`: `"[::1]"`, `{"prompt":[1,2,3]}`: `"[::1]"`, `{"prompt":"a","n":2}`: `"[::1]"`,
		`{"prompt":["a","b"]}`: `["[::1]","[::1]"]`, `{"input_ids":[[1],[2]]}`: `["[::1]","[::1]"]`, `{"messages":[],"n":2}`: `["[::1]","[::1]"]`,
	} {
		edits, err := parse(t, body).Bootstrap("::1", 8998)
		require.NoError(t, err)
		assert.Equal(t, want, string(edits[0].Value), body)
	}
	_, err := parse(t, `{"messages":[],"n":1000000000000}`).Bootstrap("h", 1)
	assert.ErrorContains(t, err, "the limit is 4096")
}

func TestPromptOpeningEndsWithTheFirstUserMessage(t *testing.T) {
	const first = `[{"role":"system","content":"\"role\":\"user\""}, {"content":"hi", "role": "user"}`
	parts, opening := parse(t, `{"messages":`+first+`,{"role":"user"}],"tools":[1]}`).Prompt()
	assert.Equal(t, "[1]"+first, string(bytes.Join(parts[:], nil)[:opening]))
	_, opening = parse(t, `{"prompt":["a"]}`).Prompt()
	assert.Zero(t, opening)
}

func TestForm(t *testing.T) {
	build := func(model string) []byte {
		var body bytes.Buffer
		w := multipart.NewWriter(&body)
		require.NoError(t, w.SetBoundary("edge"))
		file, err := w.CreateFormFile("file", "model")
		require.NoError(t, err)
		_, _ = file.Write([]byte("\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\ndecoy\r\n--"))
		require.NoError(t, w.WriteField("model", model))
		require.NoError(t, w.WriteField("language", "ko"))
		require.NoError(t, w.Close())
		return body.Bytes()
	}
	form := ParseForm(build("모델"), "edge")
	assert.Equal(t, "모델", form.Model())
	assert.Equal(t, build("whisper"), form.WithModel("whisper"))
	assert.Empty(t, ParseForm(build("m"), "other").Model())
}
