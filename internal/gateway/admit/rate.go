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

// checkRates refuses a request if one of the limits is used up. Either way it returns OpenAI's headers, which tell
// the caller where it stands with the tightest of them. It needs the limiter's lock.
func (l *Limiter) checkRates(limits []access.Limits, now time.Time) (header http.Header, err error) {
	var requests, tokens remaining
	longest := 0
	for _, limit := range limits {
		if limit.Rate == (traffic.Spent{}) {
			continue
		}
		w := l.window(limit.ID, now)
		requests.lower(limit.Rate.Requests, w.sum.Requests+1)
		tokens.lower(limit.Rate.Tokens, w.sum.Tokens)
		if wait := w.wait(limit.Rate); wait > longest {
			longest, err = wait, rateExceeded(limit, w.sum, wait)
		}
	}
	return tokens.show(requests.show(nil, "Requests"), "Tokens"), err
}

func rateExceeded(limit access.Limits, spent traffic.Spent, wait int) error {
	most, unit := limit.Rate.Tokens, "tokens"
	if limit.Rate.Requests > 0 && spent.Requests >= limit.Rate.Requests {
		most, unit = limit.Rate.Requests, "requests"
	}
	return refusal.TooMany(wait, "rate_limit_exceeded", "%s has used its %d %s per minute. Try again in %d s.", limit.Holder, most, unit, wait)
}

// remaining is what is left of the tightest of some limits. Its limit is 0 if there is none.
type remaining struct{ limit, left int64 }

func (r *remaining) lower(limit, spent int64) {
	if left := max(0, limit-spent); limit > 0 && (r.limit == 0 || left < r.left) {
		*r = remaining{limit, left}
	}
}

func (r remaining) show(header http.Header, unit string) http.Header {
	if r.limit == 0 {
		return header
	}
	if header == nil {
		header = http.Header{}
	}
	header.Set("X-Ratelimit-Limit-"+unit, strconv.FormatInt(r.limit, 10))
	header.Set("X-Ratelimit-Remaining-"+unit, strconv.FormatInt(r.left, 10))
	return header
}
