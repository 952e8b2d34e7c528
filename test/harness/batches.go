package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// BatchFile returns a file of so many chat requests, whose custom_ids count from 0.
func BatchFile(lines int, body func(i int) Object) []byte {
	var file bytes.Buffer
	for i := range lines {
		_ = json.NewEncoder(&file).Encode(Object{"custom_id": fmt.Sprint(i), "method": "POST", "url": "/v1/chat/completions", "body": body(i)})
	}
	return file.Bytes()
}

// Upload posts a file to /v1/files. Further fields of the form come as names and values in turn.
func (c *Client) Upload(content []byte, fields ...string) Reply {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "requests.jsonl")
	_, _ = part.Write(content)
	for field := range slices.Chunk(append(fields, "purpose", "batch"), 2) {
		_ = form.WriteField(field[0], field[1])
	}
	_ = form.Close()
	return c.Fetch(http.MethodPost, "/v1/files", body.Bytes(), "Content-Type", form.FormDataContentType())
}

// StartBatch uploads a file of chat requests, and returns the ID of its batch.
func (c *Client) StartBatch(content []byte) string {
	c.t.Helper()
	file := c.Upload(content)
	require.Equal(c.t, http.StatusOK, file.Status, file.Body)
	batch := c.Fetch(http.MethodPost, "/v1/batches", Object{"input_file_id": file.Get("id").Str, "endpoint": "/v1/chat/completions", "completion_window": "24h"})
	require.Equal(c.t, http.StatusOK, batch.Status, batch.Body)
	return batch.Get("id").Str
}

// AwaitLines waits until so many of a batch's lines have been answered.
func (c *Client) AwaitLines(id string, lines int64) gjson.Result {
	c.t.Helper()
	return c.awaitBatch(id, func(batch gjson.Result) bool { return batch.Get("request_counts.completed").Int() >= lines })
}

// AwaitBatch waits for a batch's end, which has to have a status.
func (c *Client) AwaitBatch(id, status string) gjson.Result {
	c.t.Helper()
	batch := c.awaitBatch(id, func(batch gjson.Result) bool {
		return slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, batch.Get("status").Str)
	})
	require.Equal(c.t, status, batch.Get("status").Str, batch.Raw)
	return batch
}

func (c *Client) awaitBatch(id string, done func(gjson.Result) bool) (batch gjson.Result) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if batch = gjson.Parse(c.Fetch(http.MethodGet, "/v1/batches/"+id, nil).Body); !done(batch) {
			time.Sleep(50 * time.Millisecond) // spares the server
			return fmt.Errorf("the batch is still %s", batch.Raw)
		}
		return nil
	})
	return batch
}

// BatchResults returns the lines of an ended batch's two files, by their custom_ids, of which none may repeat.
func (c *Client) BatchResults(batch gjson.Result) map[string]gjson.Result {
	c.t.Helper()
	results := map[string]gjson.Result{}
	for _, file := range append(Strings(batch.Get("output_file_id")), Strings(batch.Get("error_file_id"))...) {
		for line := range strings.Lines(c.Fetch(http.MethodGet, "/v1/files/"+file+"/content", nil).Body) {
			id := gjson.Get(line, "custom_id").Str
			require.True(c.t, gjson.Valid(line) && !results[id].Exists(), line)
			results[id] = gjson.Parse(line)
		}
	}
	return results
}
