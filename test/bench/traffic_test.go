package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// traffic is callers that each send plain requests, streams and streams that they abandon, in turn.
type traffic struct {
	client  *harness.Client
	end     context.CancelFunc
	callers sync.WaitGroup

	mu       sync.Mutex
	answered int
	failures []failure
}

type failure struct {
	began, ended time.Time
	// process is the simulator that had begun to answer, if one had.
	process string
	err     error
}

type kill struct {
	at               time.Time
	replica, process string
}

// explainedBy reports whether the request was on a replica when that was killed. The gateway names the
// replica in a 502, and may hand it a request for the moment that the signal takes.
func (f failure) explainedBy(kills []kill) bool {
	return slices.ContainsFunc(kills, func(k kill) bool {
		during := f.ended.After(k.at) && f.began.Before(k.at.Add(time.Second))
		return during && (f.process == k.process || strings.Contains(f.err.Error(), k.replica))
	})
}

// startTraffic starts a caller for each model.
func startTraffic(b *testing.B, client *harness.Client, models ...string) *traffic {
	ctx, end := context.WithCancel(b.Context())
	t := &traffic{client: client, end: end}
	for caller, model := range models {
		t.callers.Go(func() {
			for n := caller; ctx.Err() == nil; n++ {
				// Each prompt is new, so that whatever remembers prefixes has to forget some.
				text := strings.Repeat(fmt.Sprintf("Request %d of caller %d. ", n, caller), 100)
				t.send(n, harness.Prompt{Model: model, Text: text, MaxTokens: 10})
			}
		})
	}
	b.Cleanup(t.callers.Wait)
	return t
}

func (t *traffic) send(n int, prompt harness.Prompt) {
	ctx, hangUp := context.WithTimeout(context.Background(), harness.Patience)
	defer hangUp()
	f := failure{began: time.Now()}
	if n%5 < 2 {
		f.process, f.err = t.plain(ctx, prompt)
	} else {
		stream, err := t.client.OpenChat(ctx, prompt)
		if err == nil && n%5 != 4 {
			err = stream.Finish()
		}
		f.process, f.err = stream.Header.Get("X-Simulator-Replica"), err
	}
	f.ended = time.Now()

	t.mu.Lock()
	defer t.mu.Unlock()
	if f.err != nil {
		t.failures = append(t.failures, f)
	} else {
		t.answered++
	}
}

func (t *traffic) plain(ctx context.Context, prompt harness.Prompt) (process string, err error) {
	response, err := t.client.Send(ctx, http.MethodPost, "/v1/chat/completions", object{
		"model": prompt.Model, "messages": []object{{"role": "user", "content": prompt.Text}}, "max_tokens": prompt.MaxTokens,
	})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !gjson.GetBytes(body, "choices.0.message.content").Exists() {
		err = fmt.Errorf("status %d: %s", response.StatusCode, body)
	}
	return response.Header.Get("X-Simulator-Replica"), err
}

// stop lets the requests under way finish.
func (t *traffic) stop() (answered int, failures []failure) {
	t.end()
	t.callers.Wait()
	return t.answered, t.failures
}
