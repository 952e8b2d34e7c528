package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"infergate/internal/config"
	"infergate/internal/fault"
)

// errUnreachable is a failure that may be temporary, as while a server restarts.
var errUnreachable = errors.New("cannot reach the server")

type client struct {
	base, key string
}

// connect finds the server and the key. The admin key of this machine's server is sent to no other server.
func connect(address, dataDir string) (*client, error) {
	dataDir = cmp.Or(dataDir, os.Getenv("INFERGATE_DATA_DIR"), config.DefaultDataDir())
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dataDir, name))
		return strings.TrimSpace(string(text))
	}
	local := read(config.URLFile)
	c := &client{
		base: strings.TrimSuffix(strings.TrimRight(cmp.Or(address, os.Getenv("INFERGATE_URL"), local), "/"), "/graphql"),
		key:  strings.TrimSpace(os.Getenv("INFERGATE_API_KEY")),
	}
	if c.base == "" {
		return nil, fmt.Errorf("no server has run with the data directory %s; start one with `infergate serve`, or set INFERGATE_URL and INFERGATE_API_KEY", dataDir)
	}
	if u, err := url.Parse(c.base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the server's URL is %q, but must begin with http:// or https://", c.base)
	}
	if c.key == "" && c.base == local {
		c.key = cmp.Or(strings.TrimSpace(os.Getenv("INFERGATE_ADMIN_KEY")), read(config.AdminKeyFile))
	}
	if c.key == "" {
		return nil, fmt.Errorf("there is no key for %s; set INFERGATE_API_KEY", c.base)
	}
	return c, nil
}

func (c *client) post(ctx context.Context, path, accept string, body object) (*http.Response, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, c.unreachable(ctx, cmp.Or(errors.Unwrap(err), err))
	}
	return response, nil
}

func (c *client) unreachable(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(ctx), fmt.Errorf("%w at %s: %w", errUnreachable, c.base, err))
}

// call runs an operation with one root field, and returns that field's value.
func (c *client) call(ctx context.Context, query string, variables object) (gjson.Result, error) {
	response, err := c.post(ctx, "/graphql", "application/json", object{"query": query, "variables": variables})
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	return c.readResult(ctx, response)
}

func (c *client) readResult(ctx context.Context, response *http.Response) (gjson.Result, error) {
	body, err := io.ReadAll(response.Body)
	switch parsed := gjson.ParseBytes(body); {
	case err != nil:
		return gjson.Result{}, c.unreachable(ctx, err)
	case gjson.ValidBytes(body) && (parsed.Get("data").Exists() || parsed.Get("errors").IsArray()):
		return result(parsed)
	case response.StatusCode >= http.StatusInternalServerError:
		return gjson.Result{}, c.unreachable(ctx, errors.New(response.Status))
	}
	return gjson.Result{}, fmt.Errorf("%s/graphql answered %s, and not as Infergate does; check the URL", c.base, response.Status)
}

func result(response gjson.Result) (gjson.Result, error) {
	first := response.Get("errors.0")
	if !first.Exists() {
		return response.Get("data.*"), nil
	}
	problem := &fault.Error{Code: fault.Code(first.Get("extensions.code").String()), Message: first.Get("message").String()}
	for _, f := range first.Get("extensions.fields").Array() {
		problem.Fields = append(problem.Fields, fault.Field{Path: fault.Path(f.Get("path").String()), Message: f.Get("message").String()})
	}
	for _, w := range first.Get("extensions.warnings").Array() {
		problem.Warnings = append(problem.Warnings, fault.Warning{Code: w.Get("code").String(), Message: w.Get("message").String()})
	}
	return response.Get("data.*"), problem
}

// send calls a mutation with its input, and returns a selection of its payload. It shows the warnings if they are selected.
func (s *session) send(ctx context.Context, mutation, inputType string, input object, selection string) (gjson.Result, error) {
	payload, err := s.call(ctx, `mutation($input: `+inputType+`!) { `+mutation+`(input: $input) {`+selection+`} }`, object{"input": input})
	s.sayWarnings(payload.Get("warnings"))
	return payload, err
}

const warningFields = " warnings { code message } "

// list returns all the nodes of the connection that is the root field of a query. The query takes $after.
func (c *client) list(ctx context.Context, query string, variables object) ([]gjson.Result, error) {
	var nodes []gjson.Result
	for {
		page, err := c.call(ctx, query, variables)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, page.Get("nodes").Array()...)
		if !page.Get("pageInfo.hasNextPage").Bool() {
			return nodes, nil
		}
		variables["after"] = page.Get("pageInfo.endCursor").String()
	}
}

const pageInfo = " pageInfo { hasNextPage endCursor } "

// subscribe calls each for the root field of every event, until the subscription is complete.
func (c *client) subscribe(ctx context.Context, query string, variables object, each func(gjson.Result)) error {
	response, err := c.post(ctx, "/graphql", "text/event-stream", object{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, err := c.readResult(ctx, response)
		return err
	}
	for data := range events(response.Body) {
		if data == "" {
			return nil
		}
		value, err := result(gjson.Parse(data))
		if err != nil {
			return err
		}
		each(value)
	}
	return c.unreachable(ctx, io.ErrUnexpectedEOF)
}

// events yields the data lines of an event stream.
func events(stream io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		for lines := bufio.NewReader(stream); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			if data, ok := strings.CutPrefix(line, "data:"); ok && !yield(strings.TrimSpace(data)) {
				return
			}
		}
	}
}
