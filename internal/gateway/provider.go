package gateway

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
)

// judgeProvider returns the failure that a provider's answer is, or nil if the answer is for the caller.
func (a *attempt) judgeProvider(res *http.Response) *failure {
	status, advice := res.StatusCode, ""
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		advice = "; have an ADMIN check its key and its account" // its own words may quote a part of the key
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		advice = "; it may not serve this route, or the baseUrl or the model's name is wrong"
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		advice = "; no redirect is followed, so have an ADMIN correct its baseUrl"
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		if words := dialect.ErrorMessage(peek(res)); words != "" {
			advice = fmt.Sprintf(", and says %q", refusal.Clip(words))
		}
	default:
		return nil
	}
	f := a.fail(errored, fmt.Sprint("status ", status), "answered with status %d%s", status, advice)
	f.certain = status == http.StatusUnauthorized || status == http.StatusPaymentRequired
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		f.retryAfter = retryAfter(res.Header.Get("Retry-After"), f.at)
		f.refusal.Status, f.refusal.RetryAfter = status, max(1, int(math.Ceil(f.retryAfter.Seconds())))
	}
	return f
}

// retryAfter reads both forms of that header. It returns 0 for anything else.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if until, err := http.ParseTime(value); err == nil {
		return max(0, until.Sub(now))
	}
	return 0
}
