package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// numberedText repeats a format, with a count for its one verb.
func numberedText(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// limitCase is a request of any size, and the size at which a limit is reached.
type limitCase struct {
	bound int
	send  func(n int) harness.Response
}

func assertLimits(t *testing.T, cases map[string]limitCase) {
	for name, c := range cases {
		assert.Empty(t, c.send(c.bound).Errors, "at %s", name)
		over := c.send(c.bound + 1).Errors
		if assert.NotEmpty(t, over, "over %s", name) {
			assert.Equal(t, "LIMIT_EXCEEDED", over[0].Code, over[0].Message)
			assert.Contains(t, over[0].Message, "limits."+name)
		}
	}
}

func TestLimitsHoldAtTheirDefaults(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Deploy("logged")
	replica := s.Deployment("logged", "replicas { nodes { id } }").Get("replicas.nodes.0.id").Str
	query := func(format string, args ...any) harness.Response { return s.Do(fmt.Sprintf(format, args...)) }

	assertLimits(t, map[string]limitCase{
		"body-bytes": {2 << 20, func(n int) harness.Response {
			const frame = `{"query":"{__typename}","variables":{}}`
			return query("{__typename}%s", strings.Repeat(" ", n-len(frame)))
		}},
		"tokens": {15_000, func(n int) harness.Response {
			// The operation has 16 tokens without its lists, and each list 10 without its items.
			var lists string
			for n -= 16; n > 0; n -= 1000 {
				lists += "{name: {in: [" + strings.Repeat(`"" `, min(n, 1000)-10) + "]}}"
			}
			return query(`{ deployments(filter: {OR: [%s]}) { totalCount } }`, lists)
		}},
		"aliases": {100, func(n int) harness.Response { return query("{ viewer { %s } }", numberedText(n, "a%d: name ")) }},
		"depth": {15, func(n int) harness.Response {
			path := strings.Fields(strings.Repeat("policy deployment ", n))[:n-2]
			return query(`{ deployment(id: "logged") { %s { id %s`, strings.Join(path, " { "), strings.Repeat("}", n))
		}},
		"filter-depth": {10, func(n int) harness.Response {
			return query(`{ deployments(filter: %s {openToPublic: true} %s) { totalCount } }`, strings.Repeat("{NOT: ", n-1), strings.Repeat("}", n-1))
		}},
		"filter-conditions": {200, func(n int) harness.Response {
			return query(`{ deployments(filter: {OR: [%s]}) { totalCount } }`, numberedText(n, `{tags: {iContains: "%d"}}`))
		}},
		"list-items": {1000, func(n int) harness.Response {
			return query(`{ deployments(filter: {name: {in: [%s]}}) { totalCount } }`, numberedText(n, `"%d" `))
		}},
		"nodes": {199, func(n int) harness.Response {
			return query(`{ deployments(first: 500) { nodes { replicas(first: %d) { nodes { id } } } } }`, n)
		}},
		"log-fields": {50, func(n int) harness.Response {
			return query(`{ replica(id: %q) { %s } }`, replica, numberedText(n, "a%d: logs(tail: 1) "))
		}},
		"log-lines": {100_000, func(n int) harness.Response { return query(`{ replica(id: %q) { logs(tail: %d) } }`, replica, n) }},
		"usage-points": {2000, func(n int) harness.Response {
			to := time.Now().UTC().Truncate(time.Minute)
			return s.Do(`query($from: DateTime!, $to: DateTime) { deployment(id: "logged") { usage(from: $from, to: $to, stepSeconds: 60) { requests } } }`,
				object{"from": to.Add(-time.Duration(n) * time.Minute), "to": to})
		}},
		"local-replicas": {64, func(n int) harness.Response {
			return query(`{ planDeployment(input: {metadata: {name: "many"}, replicaCount: %d, initialRevision: {modelRuntimeConfig: {runtimeVariantId: "simulator"}}}) { action } }`, n)
		}},
		"replicas": {1000, func(n int) harness.Response {
			return query(`{ planDeployment(input: {metadata: {name: "many"}, replicaCount: %d}) { action } }`, n)
		}},
	})
}

func TestLimitsCanBeConfigured(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {body-bytes: 4KiB, list-items: 3, log-fields: 2, log-bytes: 64, inference-body-bytes: 1KiB}"))
	s.Deploy("three", object{"replicaCount": 3})

	// Only the logs that are read count, not those that the page size would allow.
	assertLimits(t, map[string]limitCase{"log-fields": {2, func(n int) harness.Response {
		return s.Do(`query($n: Int) { replicas(first: $n) { nodes { logs(tail: 0) } } }`, object{"n": n})
	}}})
	assert.Empty(t, s.Do(`{ deployments { nodes { replicas(filter: {role: PREFILL}) { nodes { logs } } } } }`).Errors)
	assert.Contains(t, s.Fail("LIMIT_EXCEEDED", `{ replicas(first: 1) { nodes { logs(timestamps: true) } } }`).Message, "limits.log-bytes")

	s.Fail("LIMIT_EXCEEDED", `mutation { createDeployment(input: {metadata: {name: "tagged", tags: ["a", "b", "c", "d"]}}) { changed } }`)
	assert.EqualValues(t, 1, s.Must(`{ deployments { totalCount } }`).Get("deployments.totalCount").Int())

	chat := func(size int) harness.Reply {
		const body = `{"messages": [{"role": "user", "content": "hi"}], "max_tokens": 1, "model": "three"}`
		return s.Fetch("POST", "/v1/chat/completions", strings.Repeat(" ", size-len(body))+body)
	}
	assert.Equal(t, 200, chat(1024).Status)
	assert.Equal(t, 413, chat(1025).Status)

	for _, transport := range harness.Transports {
		errs := s.Subscribe(transport, `subscription { deploymentChanged { events(filter: {reason: {in: ["a", "b", "c", "d"]}}) { totalCount } } }`).End()
		require.Len(t, errs, 1)
		assert.Equal(t, "LIMIT_EXCEEDED", errs[0].Code)
	}
	_, open := s.Subscribe(harness.WebSocket, `subscription { deploymentChanged(id: "three") { id } }`+strings.Repeat(" ", 4096)).Next()
	assert.False(t, open, "a message past body-bytes closes the socket")
}
