package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// openREST calls a route under /v1, in the project of --project. A refusal is its error.
func (s *session) openREST(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.base+"/v1"+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.key}, "Content-Type": {contentType}, "Openai-Project": {s.project}}
	if sized, ok := body.(*io.SectionReader); ok {
		request.ContentLength = sized.Size()
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, s.unreachable(ctx, cmp.Or(errors.Unwrap(err), err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	refusal := errors.New(cmp.Or(gjson.GetBytes(data, "error.message").Str, fmt.Sprintf("%s answered %s", request.URL, response.Status)))
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, s.unreachable(ctx, refusal)
	}
	return nil, refusal
}

// rest is openREST for an answer in JSON.
func (s *session) rest(ctx context.Context, method, path, contentType string, body io.Reader) (gjson.Result, error) {
	answer, err := s.openREST(ctx, method, path, contentType, body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err != nil {
		return gjson.Result{}, s.unreachable(ctx, err)
	}
	return gjson.ParseBytes(data), nil
}
