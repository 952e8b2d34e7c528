package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// longestLine is above the server's limit, so that it is the server that names a line which is too long.
const longestLine = 256 << 20

// prompts says how to make requests of plain lines. With no model, the lines are requests already.
type prompts struct {
	model, endpoint string
	maxTokens       int
}

func (p prompts) check() error {
	switch {
	case p.model == "" && (p.endpoint != "" || p.maxTokens != 0):
		return errors.New("--endpoint and --max-tokens are for a file of prompts, with --model; a file of requests has its own")
	case p.endpoint == "embeddings" && p.maxTokens != 0:
		return errors.New("--max-tokens has no meaning for embeddings")
	case !slices.Contains([]string{"", "chat", "completions", "embeddings", "responses"}, p.endpoint):
		return fmt.Errorf("--endpoint is %q, but must be chat, completions, embeddings or responses", p.endpoint)
	}
	return nil
}

func (p prompts) request(number int, prompt string) object {
	url, body, limit := "/v1/"+p.endpoint, object{"model": p.model, "input": prompt}, "max_tokens"
	switch p.endpoint {
	case "", "chat":
		url, body = "/v1/chat/completions", object{"model": p.model, "messages": []object{{"role": "user", "content": prompt}}}
	case "completions":
		body = object{"model": p.model, "prompt": prompt}
	case "responses":
		limit = "max_output_tokens"
	}
	if p.maxTokens != 0 {
		body[limit] = p.maxTokens
	}
	return object{"custom_id": fmt.Sprint("line-", number), "method": http.MethodPost, "url": url, "body": body}
}

// convert writes a file's requests, each on the line that it has there, and returns the url of the first.
func (p prompts) convert(to io.Writer, from io.Reader) (endpoint string, _ error) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longestLine)
	for number := 1; lines.Scan(); number++ {
		line := lines.Bytes()
		switch text := lines.Text(); {
		case p.model == "" || strings.TrimSpace(text) == "":
		case !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r"):
			return "", fmt.Errorf("line %d is not text in UTF-8 that ends with LF or CRLF; save the file as that", number)
		case gjson.Get(text, "custom_id").Exists():
			return "", fmt.Errorf("line %d is a request, which names its own model; leave out --model", number)
		default:
			line, _ = json.Marshal(p.request(number, text))
		}
		if endpoint == "" {
			endpoint = gjson.GetBytes(line, "url").Str
		}
		if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
			return "", err
		}
	}
	if endpoint == "" && lines.Err() == nil {
		return "", errors.New("it has no request with a url; if its lines are plain prompts, give --model")
	}
	return endpoint, lines.Err()
}

// uploadRequests returns the ID of the file on the server, and the endpoint of its requests. The form goes through a
// temporary file, so that it has a length and takes no memory.
func (s *session) uploadRequests(ctx context.Context, name string, p prompts) (id, endpoint string, err error) {
	from := s.in
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		from = file
	}
	spool, err := os.CreateTemp("", "infergate-batch-")
	if err != nil {
		return "", "", err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name()) // it lasts while it is open
	buffer := bufio.NewWriter(spool)
	form := multipart.NewWriter(buffer)
	_ = form.WriteField("purpose", "batch") // Flush reports what has failed
	part, _ := form.CreateFormFile("file", filepath.Base(name))
	if endpoint, err = interruptible(ctx, func() (string, error) { return p.convert(part, from) }); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	if err := cmp.Or(form.Close(), buffer.Flush()); err != nil {
		return "", "", err
	}
	size, _ := spool.Seek(0, io.SeekCurrent)
	file, err := s.rest(ctx, http.MethodPost, "/files", form.FormDataContentType(), io.NewSectionReader(spool, 0, size))
	return file.Get("id").Str, endpoint, err
}
