package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/rawjson"
)

func TestSGLangGivesEachItemOfABatchARoom(t *testing.T) {
	meet := func(body string) ([]rawjson.Edit, error) {
		o, err := rawjson.Parse([]byte(body))
		require.NoError(t, err)
		return Concurrent.Handshake().Meet(o, "::1", 8998)
	}
	for body, want := range map[string]string{
		`{"prompt":"a"}`: `"[::1]"`, `{"prompt":[1,2,3]}`: `"[::1]"`, `{"prompt":"a","n":2}`: `"[::1]"`,
		`{"prompt":["a","b"]}`: `["[::1]","[::1]"]`, `{"input_ids":[[1],[2]]}`: `["[::1]","[::1]"]`, `{"messages":[],"n":2}`: `["[::1]","[::1]"]`,
	} {
		edits, err := meet(body)
		require.NoError(t, err)
		assert.Equal(t, want, string(edits[0].Value), body)
	}
	_, err := meet(`{"messages":[],"n":1000000000000}`)
	assert.ErrorContains(t, err, "the limit is 4096")
}
