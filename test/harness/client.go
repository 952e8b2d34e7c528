package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Object is a JSON object: variables, an input, or a request's body.
type Object = map[string]any

// Client calls a server with one key. Its methods that return no error fail the test instead.
type Client struct {
	URL  string
	Key  string
	HTTP *http.Client
	t    testing.TB
}

// NewClient returns a client of a server that the test started in its own way.
func NewClient(t testing.TB, url, key string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return &Client{URL: url, Key: key, HTTP: &http.Client{Transport: transport}, t: t}
}

// As returns a client with another key or token, or with none.
func (c *Client) As(key string) *Client {
	return &Client{URL: c.URL, Key: key, HTTP: c.HTTP, t: c.t}
}

// In returns a client that fails a subtest, and not the test that started the server.
func (c *Client) In(t testing.TB) *Client {
	return &Client{URL: c.URL, Key: c.Key, HTTP: c.HTTP, t: t}
}

// Response is the answer to a GraphQL operation.
type Response struct {
	Status int
	// Data is read by path, as in Data.Get("deployments.nodes.#.name").
	Data   gjson.Result
	Errors []Error
}

// Error is a GraphQL error.
type Error struct {
	Message string
	Code    string
	// Fields maps the path of each problem to its message, and Warnings the code of each warning.
	Fields, Warnings map[string]string
}

func parseResponse(status int, body gjson.Result) Response {
	response := Response{Status: status, Data: body.Get("data")}
	for _, e := range body.Get("errors").Array() {
		byKey := func(list, key string) map[string]string {
			messages := map[string]string{}
			for _, item := range e.Get(list).Array() {
				messages[item.Get(key).String()] = item.Get("message").String()
			}
			return messages
		}
		response.Errors = append(response.Errors, Error{
			Message:  e.Get("message").String(),
			Code:     e.Get("extensions.code").String(),
			Fields:   byKey("extensions.fields", "path"),
			Warnings: byKey("extensions.warnings", "code"),
		})
	}
	return response
}

// Send makes an HTTP request to a path or a whole URL, with the client's key. The body is nil, a string,
// a []byte, or a value to send as JSON. Headers come as names and values in turn.
func (c *Client) Send(ctx context.Context, method, path string, body any, headers ...string) (*http.Response, error) {
	var data []byte
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(path, "/") {
		path = c.URL + path
	}
	request, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return c.HTTP.Do(request)
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Get reads the body as JSON, by path.
func (r Reply) Get(path string) gjson.Result {
	return gjson.Get(r.Body, path)
}

// Fetch is Send for a response that is read whole.
func (c *Client) Fetch(method, path string, body any, headers ...string) Reply {
	c.t.Helper()
	reply, err := c.fetch(method, path, body, headers...)
	require.NoError(c.t, err)
	return reply
}

func (c *Client) fetch(method, path string, body any, headers ...string) (Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	response, err := c.Send(ctx, method, path, body, headers...)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(data)}, err
}

// Try runs an operation, and can be called from any goroutine. Its error is about the transport alone.
func (c *Client) Try(query string, variables ...Object) (Response, error) {
	reply, err := c.fetch(http.MethodPost, "/graphql", operation(query, variables))
	if err == nil && !gjson.Valid(reply.Body) {
		err = fmt.Errorf("status %d, and not JSON: %.200s", reply.Status, reply.Body)
	}
	return parseResponse(reply.Status, gjson.Parse(reply.Body)), err
}

func operation(query string, variables []Object) Object {
	return Object{"query": query, "variables": Merge(variables...)}
}

// Merge returns the keys of all the objects, later ones winning.
func Merge(objects ...Object) Object {
	merged := Object{}
	for _, object := range objects {
		maps.Copy(merged, object)
	}
	return merged
}

// Do runs an operation that may have errors.
func (c *Client) Do(query string, variables ...Object) Response {
	c.t.Helper()
	response, err := c.Try(query, variables...)
	require.NoError(c.t, err)
	return response
}

// Must runs an operation that has to succeed, and returns its data.
func (c *Client) Must(query string, variables ...Object) gjson.Result {
	c.t.Helper()
	response := c.Do(query, variables...)
	require.Empty(c.t, response.Errors, "%.500s", query)
	return response.Data
}

// Fail runs an operation that has to fail with a code, and returns its first error.
func (c *Client) Fail(code, query string, variables ...Object) Error {
	c.t.Helper()
	response := c.Do(query, variables...)
	require.NotEmpty(c.t, response.Errors, "%.500s\nanswered %.500s", query, response.Data.Raw)
	require.Equal(c.t, code, response.Errors[0].Code, response.Errors[0].Message)
	return response.Errors[0]
}

// Await repeats a query until its data satisfies done, and returns that data.
func (c *Client) Await(query string, variables Object, done func(data gjson.Result) bool) (data gjson.Result) {
	c.t.Helper()
	Eventually(c.t, func() error {
		c.t.Helper()
		if data = c.Must(query, variables); !done(data) {
			return fmt.Errorf("the answer is %s", data.Raw)
		}
		return nil
	})
	return data
}

// Strings returns the items of a JSON list.
func Strings(list gjson.Result) []string {
	items := []string{}
	for _, item := range list.Array() {
		items = append(items, item.String())
	}
	return items
}
