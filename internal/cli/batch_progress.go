package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	batchPollEvery = 500 * time.Millisecond
	// rateOver is how many polls the rate is taken over, and quietFor how long output that is no terminal goes without a line.
	rateOver = 60
	quietFor = 10 * time.Second
	barWidth = 30
)

type progressSample struct {
	at   time.Time
	done int64
}

// awaitBatch shows a batch's progress until it has ended. It waits through a restart of the server.
func (s *session) awaitBatch(ctx context.Context, id string) (gjson.Result, error) {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("the batch has not ended within %v, and goes on", s.timeout))
		defer cancel()
	}
	reader, _ := s.progress.(io.Reader)
	terminal := isTerminal(reader)
	if terminal {
		defer fmt.Fprint(s.progress, "\r\033[K")
	}
	var samples []progressSample
	for shown := (time.Time{}); ; {
		batch, err := s.rest(ctx, http.MethodGet, "/batches/"+url.PathEscape(id), "", nil)
		status, counts := batch.Get("status").Str, batch.Get("request_counts")
		line := "waiting for the server"
		switch {
		case err != nil && (!errors.Is(err, errUnreachable) || samples == nil):
			return batch, err
		case err != nil:
		case !slices.Contains([]string{"validating", "in_progress", "cancelling"}, status):
			return batch, nil
		default:
			samples = append(samples[max(0, len(samples)-rateOver):], progressSample{time.Now(), counts.Get("completed").Int() + counts.Get("failed").Int()})
			line = progressLine(status, counts.Get("total").Int(), samples[0], samples[len(samples)-1])
		}
		if terminal {
			fmt.Fprint(s.progress, "\r\033[K", line)
		} else if time.Since(shown) > quietFor {
			s.say("%s", line)
			shown = time.Now()
		}
		select {
		case <-time.After(batchPollEvery):
		case <-ctx.Done():
			return batch, context.Cause(ctx)
		}
	}
}

func progressLine(status string, total int64, earlier, now progressSample) string {
	if status != "in_progress" || total == 0 {
		return status
	}
	filled := int(min(now.done, total) * barWidth / total)
	line := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), now.done, total)
	if now.done > earlier.done {
		rate := float64(now.done-earlier.done) / now.at.Sub(earlier.at).Seconds()
		line += fmt.Sprintf(", %.1f a second, %s left", rate, shortDuration(time.Duration(float64(total-now.done)/rate*float64(time.Second))))
	}
	return line
}
