// Package admit decides whether a request may go ahead, and when: within its credential's limits, within the memory
// for bodies, and once its deployment has woken.
package admit

import (
	"net/http"
	"strconv"
	"time"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
	"infergate/internal/traffic"
)

// Admit counts a request against its access token's limits, or refuses it. Either way it returns OpenAI's headers,
// which tell the caller where it stands. A nil token has no limits.
func (l *Limiter) Admit(token *access.Token, now time.Time) (http.Header, error) {
	return l.admit(token, 1, now)
}

// Check is Admit, but counts nothing. It spares reading the body of a request that would be refused.
func (l *Limiter) Check(token *access.Token, now time.Time) (http.Header, error) {
	return l.admit(token, 0, now)
}

func (l *Limiter) admit(token *access.Token, requests int64, now time.Time) (http.Header, error) {
	if token == nil || token.Limit == (traffic.Spent{}) {
		return nil, nil
	}
	limit, header := token.Limit, http.Header{}
	wait, spent := l.take(token.ID, limit, requests, now)
	showLimit(header, "Requests", limit.Requests, spent.Requests+1)
	showLimit(header, "Tokens", limit.Tokens, spent.Tokens)
	if wait == 0 {
		return header, nil
	}
	most, unit := limit.Tokens, "tokens"
	if limit.Requests > 0 && spent.Requests >= limit.Requests {
		most, unit = limit.Requests, "requests"
	}
	e := refusal.New(http.StatusTooManyRequests, "rate_limit_exceeded",
		"This access token has used its %d %s per minute. Try again in %d s.", most, unit, wait)
	e.RetryAfter = wait
	return header, e
}

func showLimit(header http.Header, unit string, limit, spent int64) {
	if limit > 0 {
		header.Set("X-Ratelimit-Limit-"+unit, strconv.FormatInt(limit, 10))
		header.Set("X-Ratelimit-Remaining-"+unit, strconv.FormatInt(max(0, limit-spent), 10))
	}
}
