package proxy

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"infergate/internal/engine"
	"infergate/internal/proxy/openai"
)

// diagnose puts the cause and the fix of a usual failure ahead of the engine's own words, in an error answer.
func diagnose(res *http.Response) {
	if res.ContentLength <= 0 || res.ContentLength > relayBuffer {
		return
	}
	// If the read fails, the relay meets that failure again after the bytes that did come.
	data, err := io.ReadAll(res.Body)
	if err == nil {
		data = openai.LeadError(data, engine.DiagnoseRefusal)
		res.ContentLength = int64(len(data))
		res.Header.Set("Content-Length", strconv.Itoa(len(data)))
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(data), res.Body), res.Body}
}
