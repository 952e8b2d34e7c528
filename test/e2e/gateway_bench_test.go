package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"infergate/test/harness"
)

const (
	proxyRounds  = 21
	proxyClients = 16
)

// proxyLoad is requests of one kind to one proxy.
type proxyLoad struct {
	url, token string
	pid        int
	bodies     [][]byte
	requests   int
	// ending is what a whole answer ends with, and events how many of them it has.
	ending string
	events int
}

// cpu sends the requests, checks each answer, and returns the microseconds of CPU that the proxy took for one.
func (l proxyLoad) cpu(b *testing.B) float64 {
	transport := &http.Transport{MaxIdleConnsPerHost: proxyClients, DisableCompression: true}
	defer transport.CloseIdleConnections()
	before := harness.CPUTime(b, l.pid)
	var clients errgroup.Group
	for client := range proxyClients {
		clients.Go(func() (err error) {
			var answer bytes.Buffer
			for i := client; i < l.requests && err == nil; i += proxyClients {
				err = l.send(b, transport, l.bodies[i%len(l.bodies)], &answer)
			}
			return err
		})
	}
	require.NoError(b, clients.Wait())
	return (harness.CPUTime(b, l.pid) - before).Seconds() * 1e6 / float64(l.requests)
}

func (l proxyLoad) send(b *testing.B, transport http.RoundTripper, body []byte, answer *bytes.Buffer) error {
	req, err := http.NewRequestWithContext(b.Context(), http.MethodPost, l.url+chatCompletions, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + l.token}, "Content-Type": {"application/json"}}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	answer.Reset()
	_, err = io.Copy(answer, res.Body)
	if got := answer.Bytes(); err == nil && (!bytes.HasSuffix(got, []byte(l.ending)) || bytes.Count(got, []byte("data: ")) != l.events) {
		return fmt.Errorf("%s: %.300s", res.Status, got)
	}
	return err
}

// compareLoads runs two loads in alternating rounds after a warm-up.
func compareLoads(b *testing.B, load, baseline proxyLoad) {
	load.cpu(b)
	baseline.cpu(b)
	harness.Compare(b, proxyRounds, "cpu-µs", func() float64 { return load.cpu(b) }, func() float64 { return baseline.cpu(b) })
}

// chatBodies returns different conversations of about size bytes, which share a system prompt.
func chatBodies(b *testing.B, size int, fields object) (bodies [][]byte) {
	random := rand.New(rand.NewPCG(1, 0))
	prose := func(n int) string {
		var text strings.Builder
		for text.Len() < n {
			text.WriteString(randomLetters(random, 60+random.IntN(40)) + "\n")
		}
		return text.String()
	}
	system := object{"role": "system", "content": prose(size / 4)}
	for range 64 {
		messages := []object{system, {"role": "user", "content": prose(size * 3 / 4)}}
		body, err := json.Marshal(harness.Merge(object{"model": "chat", "messages": messages}, fields))
		require.NoError(b, err)
		bodies = append(bodies, body)
	}
	return bodies
}

// startProxy starts a server with three replicas, and returns its deployment and a load that lacks only requests.
func startProxy(b *testing.B, options ...harness.Option) (*harness.Server, string, proxyLoad) {
	s := harness.Start(b, options...)
	id := s.Deploy("chat", object{
		"initialRevision": harness.Simulator("--token-delay=0", "--prefix-cache-tokens=0", "--quiet"), "replicaCount": 3,
	})
	token, _ := newAccessToken(s, id)
	return s, id, proxyLoad{url: s.URL, pid: s.PID(), token: token.Key}
}

// BenchmarkProxy has an access token, prefix routing and metering on. nginx only passes bytes to the same three
// replicas. The first release has three of its own.
func BenchmarkProxy(b *testing.B) {
	s, id, ours := startProxy(b)
	_, _, released := startProxy(b, harness.Released())
	var replicas []string
	for range 3 { // requests without a prompt go to each in turn
		replicas = append(replicas, strings.TrimPrefix(simulatorOf(b, s.Fetch(http.MethodGet, "/d/"+id+"/health", nil).Header).URL, "http://"))
	}
	nginx := ours
	nginx.url, nginx.pid = startNginx(b, "proxy_buffering off; client_body_buffer_size 1m;", replicas...)
	plain := func(l proxyLoad, size, requests int) proxyLoad {
		l.bodies, l.requests, l.ending = chatBodies(b, size, object{"max_tokens": 100}), requests, "}}\n" // the answer is 1 KB
		return l
	}
	stream := func(l proxyLoad) proxyLoad {
		l.bodies, l.requests, l.ending, l.events = chatBodies(b, 4000, object{"max_tokens": 198, "stream": true}), 600, "data: [DONE]\n\n", 200
		return l
	}

	for name, baseline := range map[string]proxyLoad{"nginx": nginx, "released": released} {
		b.Run("4KB-request/"+name, func(b *testing.B) { compareLoads(b, plain(ours, 4000, 4000), plain(baseline, 4000, 4000)) })
		b.Run("200-events/"+name, func(b *testing.B) { compareLoads(b, stream(ours), stream(baseline)) })
	}
	b.Run("400KB-prompt/40KB", func(b *testing.B) { compareLoads(b, plain(ours, 400_000, 300), plain(ours, 40_000, 1500)) })
}
