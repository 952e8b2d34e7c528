package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"infergate/test/harness"
)

// metricSum adds up the series of a metric on a server, or on a simulator.
func metricSum(c *harness.Client, name string) (sum float64) {
	series := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`)
	for _, match := range series.FindAllStringSubmatch(c.Fetch(http.MethodGet, "/metrics", nil).Body, -1) {
		value, _ := strconv.ParseFloat(match[1], 64)
		sum += value
	}
	return sum
}

func awaitMetric(t testing.TB, c *harness.Client, name string, want float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := metricSum(c, name); got != want {
			return fmt.Errorf("%s is %v, not %v", name, got, want)
		}
		return nil
	})
}

// simulatorOf returns a client that goes straight to the simulator that gave an answer.
func simulatorOf(t testing.TB, answer http.Header) *harness.Client {
	address, _, _ := strings.Cut(answer.Get("X-Simulator-Replica"), "/")
	require.NotEmpty(t, address)
	return harness.NewClient(t, "http://"+address, "")
}

func TestGatewayStreamsThroughNginx(t *testing.T) {
	t.Parallel()
	harness.Need(t, "INFERGATE_TEST_NGINX")
	s := harness.Start(t)
	s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=1h")})
	// nginx buffers and compresses unless it is told not to, and the second token never comes to push out the first.
	front, _ := startNginx(t, "gzip on; gzip_types *; gzip_min_length 0;", strings.TrimPrefix(s.URL, "http://"))
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	stream, err := harness.NewClient(t, front, s.Key).OpenChat(ctx, harness.Prompt{Model: "chat"})
	require.NoError(t, err)
	assert.Equal(t, "This ", stream.Text)

	res, err := s.Send(ctx, http.MethodPost, chatCompletions, chatRequest("chat", "Hello", object{"stream": true}), "Accept-Encoding", "gzip")
	require.NoError(t, err)
	defer res.Body.Close()
	first := make([]byte, len("data: {"))
	_, err = io.ReadFull(res.Body, first)
	require.NoError(t, err)
	assert.Equal(t, []string{"data: {", "no"}, []string{string(first), res.Header.Get("X-Accel-Buffering")})
}

func TestGatewayPassesLargeBodies(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=0", "--prefix-cache-tokens=0")})
	const promptBytes, tokens = 8 << 20, 1 << 20
	body := fmt.Sprintf(`{"prompt":"%s","max_tokens":%d,"model":"chat"}`, strings.Repeat("x", promptBytes), tokens)
	reply := s.Fetch(http.MethodPost, "/v1/completions", body)
	require.Equal(t, 200, reply.Status)
	assert.EqualValues(t, promptBytes/4, reply.Get("usage.prompt_tokens").Int())
	assert.Equal(t, tokens, strings.Count(reply.Get("choices.0.text").String(), " "))
	awaitMetric(t, s.Client, "infergate_tokens_total", promptBytes/4+tokens)
}

func TestGatewayPassesHangUpsOn(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=1h")})
	engine := simulatorOf(t, s.Fetch(http.MethodGet, "/d/"+id+"/health", nil).Header)
	for _, stream := range []bool{true, false} {
		ctx, hangUp := context.WithCancel(t.Context())
		go func() {
			if res, err := s.Send(ctx, http.MethodPost, chatCompletions, chatRequest("chat", "Hello", object{"stream": stream})); err == nil {
				_, _ = io.Copy(io.Discard, res.Body)
			}
		}()
		awaitMetric(t, engine, "vllm:num_requests_running", 1)
		awaitMetric(t, s.Client, "infergate_requests_running", 1)
		hangUp()
		awaitMetric(t, engine, "vllm:num_requests_running", 0)
		awaitMetric(t, s.Client, "infergate_requests_running", 0)
	}
	assert.EqualValues(t, 2, engine.Fetch(http.MethodGet, "/v1/simulator", nil).Get("requests").Int(), "nothing is retried")
}

func TestGatewayWaitsOutMinutesOfSilence(t *testing.T) {
	const silence = 125 * time.Second
	harness.Need(t, "INFERGATE_TEST_ALL")
	s := harness.Start(t)
	s.Deploy("chat", object{"initialRevision": harness.Simulator("--first-token-delay=" + silence.String())})
	patient, began := s.As(s.Key), time.Now()
	patient.HTTP = &http.Client{Timeout: silence + harness.Patience}
	answered := make(chan error, 1)
	go func() {
		_, err := patient.Chat(t.Context(), harness.Prompt{Model: "chat"})
		answered <- err
	}()
	t.Parallel() // only now, so that the silence passes while other tests run
	require.NoError(t, <-answered)
	assert.Greater(t, time.Since(began), silence)
}

func goMemory(c *harness.Client) float64 {
	return metricSum(c, "go_memstats_heap_inuse_bytes") + metricSum(c, "go_memstats_stack_inuse_bytes")
}

func TestGatewayMemoryIsBounded(t *testing.T) {
	t.Parallel()
	// A low GOGC keeps garbage from passing for memory that is held.
	s := harness.Start(t, harness.Env("GOGC=25"))
	s.Deploy("slow", object{"initialRevision": harness.Simulator("--token-delay=1h", "--quiet", "--prefix-cache-tokens=0")})
	s.Deploy("fast", object{"initialRevision": harness.Simulator("--token-delay=0")})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	before := goMemory(s.Client)
	require.Positive(t, before)

	const offered = 1 << 20 // tokens, which are some 200 MB of events
	unread, err := s.OpenChat(ctx, harness.Prompt{Model: "fast", MaxTokens: offered})
	require.NoError(t, err)
	engine, made := simulatorOf(t, unread.Header), -1.0
	harness.Eventually(t, func() error {
		time.Sleep(time.Second) // a stall can only be told by waiting
		earlier := made
		if made = metricSum(engine, "vllm:generation_tokens_total"); made != earlier {
			return fmt.Errorf("the engine has made %v tokens, and goes on", made)
		}
		return nil
	})
	grown := goMemory(s.Client) - before
	t.Logf("a client that does not read: the engine stalled at %.0f tokens, and the server grew by %.1f MiB", made, grown/(1<<20))
	assert.Less(t, made, offered/4.0)
	assert.Less(t, grown, 16.0*(1<<20))

	const streams = 2000
	var opening errgroup.Group
	opening.SetLimit(16)
	for range streams {
		opening.Go(func() error {
			_, err := s.OpenChat(ctx, harness.Prompt{Model: "slow", Text: strings.Repeat("word", 1024)})
			return err
		})
	}
	require.NoError(t, opening.Wait())
	awaitMetric(t, s.Client, "infergate_requests_running", streams+1)
	each := (goMemory(s.Client) - before) / streams
	t.Logf("%d open streams: %.0f KiB each", streams, each/1024)
	assert.Less(t, each, 128.0*1024)
	assert.InEpsilon(t, streams*4096, metricSum(s.Client, "infergate_request_buffer_bytes"), 0.1, "prompts are kept, to resume their streams with")
	hangUp()
	awaitMetric(t, s.Client, "infergate_requests_running", 0)
	awaitMetric(t, s.Client, "infergate_request_buffer_bytes", 0)
}
