package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// wholeAnswer is the simulator's first ten tokens.
const wholeAnswer = "This answer comes from the Infergate simulator, which runs no "

// traffic is callers that each send plain requests, streams and streams that they abandon, in turn.
type traffic struct {
	client  *harness.Client
	end     context.CancelFunc
	callers sync.WaitGroup

	mu       sync.Mutex
	answered int
	failures []error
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
	var text string
	var err error
	switch n % 5 {
	case 0, 1:
		text, err = t.plain(ctx, prompt)
	case 2, 3:
		var answer harness.Answer
		answer, err = t.client.Chat(ctx, prompt)
		text = answer.Text
	default:
		text = wholeAnswer // it is abandoned
		_, err = t.client.OpenChat(ctx, prompt)
	}
	if err == nil && text != wholeAnswer {
		err = fmt.Errorf("the answer is %q", text)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.failures = append(t.failures, fmt.Errorf("at %s: %w", time.Now().Format(time.TimeOnly), err))
	} else {
		t.answered++
	}
}

func (t *traffic) plain(ctx context.Context, prompt harness.Prompt) (text string, err error) {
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
	return gjson.GetBytes(body, "choices.0.message.content").Str, err
}

// stop lets the requests under way finish.
func (t *traffic) stop() (answered int, failures []error) {
	t.end()
	t.callers.Wait()
	return t.answered, t.failures
}
