package gateway

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/catalog"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// stall begins an upload, and never finishes it.
func (r *rig) stall(bearer string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n{", chatPath, bearer, admit.FirstBuffer)
	require.NoError(r.t, err)
}

func TestStalledUploadsHurtOnlyTheirOwnCaller(t *testing.T) {
	for _, hostile := range []string{"token", "EMPTY"} {
		r := newRig(t, &recorder{})
		r.limitBodies(admit.FirstBuffer, 16*admit.FirstBuffer, 75)
		r.d.Public = true
		r.addToken("token", access.Token{})
		for range 40 {
			r.stall(hostile)
		}
		r.await("it has its share", func() bool { return r.memory.Used() == 9*admit.FirstBuffer })
		assert.Contains(t, r.do(chatPath, chatBody, "Authorization", "Bearer "+hostile).body, "share of limits.inference-buffer-bytes (1 MiB)")
		for _, polite := range []string{"viewer", "outsider"} {
			assert.Equal(t, 200, r.do(chatPath, chatBody, "Authorization", "Bearer "+polite).status, polite)
		}
	}
}

func TestOpenRequestsAreDivided(t *testing.T) {
	r := newRig(t, &recorder{})
	r.config.OpenRequests.Size = 16
	for range 9 {
		r.stall("member")
	}
	r.await("they are open", func() bool { return r.config.OpenRequests.Used() == 9 })
	assert.Contains(t, r.do(chatPath, chatBody, "Authorization", "Bearer member").body, "share of limits.open-requests")
	assert.Equal(t, 200, r.do(chatPath, chatBody, "Authorization", "Bearer viewer").status)
}

func TestALargeBodyPastItsRateLimitTakesNoMemory(t *testing.T) {
	r := newRig(t, &recorder{})
	r.addToken("token", access.Token{Limits: access.Limits{Rate: traffic.Spent{Requests: 1}}})
	require.Equal(t, 200, r.do(chatPath, chatBody, "Authorization", "Bearer token").status)
	r.awaitRest()
	r.limitBodies(config.KiB, config.KiB, 100) // reading would now end in another refusal
	for _, path := range []string{chatPath, r.direct(chatPath)} {
		got := r.do(path, chatBody+strings.Repeat(" ", admit.FirstBuffer), "Authorization", "Bearer token")
		assert.Equal(t, 429, got.status)
		assert.Equal(t, "0", got.header.Get("X-Ratelimit-Remaining-Requests"))
	}
}

func TestTheCaptureOfARefusalHasNoBodies(t *testing.T) {
	r := newRig(t)
	r.d.Options.Capture = &spec.Capture{SampleRate: 1, Bodies: true, RetentionDays: 1}
	r.apply()
	require.Equal(t, 503, r.do(chatPath, chatBody).status)
	r.awaitRest()
	c := r.Captures.Take()[0]
	assert.Equal(t, traffic.Excerpt{Size: int64(len(chatBody))}, c.Request)
	assert.Empty(t, c.Response.Data)
}

func TestIdleDeploymentsPastTheLimitHaveFewSeries(t *testing.T) {
	r := newRig(t)
	r.config.Limits.MetricDeployments = 5
	for range 100 {
		s := &catalog.Snapshot{Resource: access.Resource{ID: uuid.New()}}
		r.catalog.Apply(1, []*catalog.Snapshot{s}, nil)
		r.Meter.Record(&traffic.Sample{Account: traffic.Account{Source: traffic.Source{Deployment: s.ID}}, PromptTokens: 1})
	}
	assert.Equal(t, 5, testutil.CollectAndCount(r, "infergate_time_to_first_token_seconds"))
	assert.Equal(t, 5*4+95, testutil.CollectAndCount(r, "infergate_requests_total"))
}
