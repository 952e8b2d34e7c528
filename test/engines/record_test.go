package engines

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var recording = flag.Bool("record", false, "save what the engines answer in testdata")

// exchange is a request whose answer is recorded from each engine, under a name.
type exchange struct {
	name, path string
	body       object
}

func exchanges(model string) []exchange {
	stream := object{"stream": true}
	withUsage := object{"stream": true, "stream_options": object{"include_usage": true}}
	completion := func(fields object) object {
		return chat(model, object{"messages": nil, "prompt": "One, two,", "max_tokens": 3}, fields)
	}
	response := func(fields object) object {
		return chat(model, object{"messages": nil, "max_tokens": nil, "input": question, "max_output_tokens": 16}, fields)
	}
	all := []exchange{
		{"chat.json", chatPath, chat(model)},
		{"chat.sse", chatPath, chat(model, withUsage)},
		{"completions.json", "/v1/completions", completion(nil)},
		{"completions.sse", "/v1/completions", completion(withUsage)},
		{"responses.json", "/v1/responses", response(nil)},
		{"responses.sse", "/v1/responses", response(stream)},
		{"messages.json", "/v1/messages", chat(model)},
		{"messages.sse", "/v1/messages", chat(model, stream)},
		{"error.json", chatPath, chat(model, object{"messages": "none", "max_tokens": -2})},
	}
	for _, e := range all {
		for field, value := range e.body {
			if value == nil {
				delete(e.body, field)
			}
		}
	}
	return all
}

// addresses returns the URLs at which a deployment's replicas answer without the gateway.
func (s site) addresses(deployment string) (urls []string) {
	for _, id := range s.Deployment(deployment, `replicas { nodes { id } }`).Get("replicas.nodes.#.id").Array() {
		record, err := os.ReadFile(filepath.Join(s.DataDir, "replicas", "default", id.Str, "replica.json"))
		require.NoError(s.t, err)
		urls = append(urls, fmt.Sprint("http://127.0.0.1:", gjson.GetBytes(record, "claim.port").Int()))
	}
	return urls
}

// sourcePath matches where an engine's own code lies, which its errors may quote.
var sourcePath = regexp.MustCompile(`/[\w./-]*/site-packages/`)

// record saves, with -record, what a deployment's engine itself answers. recorded_test.go reads that.
func (s site) record(engine, deployment, model string) {
	if !*recording {
		return
	}
	dir, address, direct := filepath.Join("testdata", engine), s.addresses(deployment)[0], s.As("")
	require.NoError(s.t, os.MkdirAll(dir, 0o755))
	save := func(name, text string) {
		require.NoError(s.t, os.WriteFile(filepath.Join(dir, name), []byte(sourcePath.ReplaceAllString(text, "")), 0o644))
	}
	for _, e := range exchanges(model) {
		if reply := direct.Fetch(http.MethodPost, address+e.path, e.body, "Connection", "close"); (reply.Status == http.StatusOK) != (e.name == "error.json") {
			save(e.name, reply.Body)
		}
	}
	if reply := direct.Fetch(http.MethodGet, address+"/metrics", nil); reply.Status == http.StatusOK {
		save("metrics.txt", regexp.MustCompile(`(?m)^(# HELP|\S+_(bucket|created)\{).*\n`).ReplaceAllString(reply.Body, ""))
	}
}

// metric adds up a metric's series on a page.
func metric(page, name string) (sum float64) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}
