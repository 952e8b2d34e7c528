package dialect

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/rawjson"
)

func parse(t *testing.T, text string) rawjson.Object {
	o, err := rawjson.Parse([]byte(text))
	require.NoError(t, err)
	return o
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
		edit, _ := AskUsage(parse(t, body))
		assert.Equal(t, want, string(edit.Value), body)
	}
}

func opening(t *testing.T, body string) string {
	parts, n := Prompt(parse(t, body))
	return string(bytes.Join(parts[:], nil)[:n])
}

func TestPromptOpeningEndsWithTheFirstUserMessage(t *testing.T) {
	const first = `[{"role":"system","content":"\"role\":\"user\""}, {"content":"hi", "role": "user"}`
	assert.Equal(t, "[1]"+first, opening(t, `{"messages":`+first+`,{"role":"user"}],"tools":[1]}`))
	assert.Empty(t, opening(t, `{"prompt":["a"]}`))
}

func TestPromptLeavesOutTheBillingLine(t *testing.T) {
	const user = `{"role":"user","content":"hi"}`
	for _, form := range []string{
		`{"system":"%s\nBe brief.","messages":[` + user + `]}`,
		`{"system":[{"type":"text","text":"%s"},{"type":"text","text":"Be brief."}],"messages":[` + user + `]}`,
		`{"messages":[{"role":"system","content":"%s\nBe brief."},` + user + `]}`,
	} {
		first := opening(t, fmt.Sprintf(form, "x-anthropic-billing-header: cch=1;"))
		assert.Equal(t, first, opening(t, fmt.Sprintf(form, "x-anthropic-billing-header: cch=2222;")))
		assert.Contains(t, first, "Be brief.")
		assert.True(t, strings.HasSuffix(first, user), first)
	}
}

func TestFormKeepsAllButItsModel(t *testing.T) {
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
	read := func(boundary string, data []byte) *Body {
		header := http.Header{"Content-Type": {"multipart/form-data; boundary=" + boundary}}
		return ParseBody(FindRoute(http.MethodPost, "/v1/audio/transcriptions"), header, "", data)
	}
	form := read("edge", build("모델"))
	assert.Equal(t, "모델", form.Model)
	assert.Equal(t, [][]byte{build("whisper")}, form.Edited("whisper"))
	assert.Empty(t, read("other", build("m")).Model)
}

func TestAnImageIsNotEstimatedByItsBytes(t *testing.T) {
	text, image := strings.Repeat("Some words. ", 10_000), strings.Repeat("iVBORw0K+/", 400_000)
	body := OpaqueBody([]byte(`["` + image + `","` + text + `","` + image + `"]`))
	assert.EqualValues(t, len(text)+len(`["","",""]`)+2*4000, body.TextSize)
}
