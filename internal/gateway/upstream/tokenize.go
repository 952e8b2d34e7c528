package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"infergate/internal/gateway/balance"
)

const tokenizeTimeout = 5 * time.Second

// CountTokens asks a replica how many tokens a text has. It returns 0 if the replica does not say.
func CountTokens(ctx context.Context, replica *balance.Replica, text string) int64 {
	if text == "" {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, tokenizeTimeout)
	defer cancel()
	field := replica.Revision.Requests.Continuation.TokenizeField
	body, _ := json.Marshal(map[string]any{field: text, "add_special_tokens": false})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+replica.Address+"/tokenize", bytes.NewReader(body))
	if err != nil {
		return 0
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := replica.Transport.RoundTrip(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	var answer struct{ Tokens []int64 }
	// No token is shorter than a byte, and no ID takes more than 16.
	_ = json.NewDecoder(io.LimitReader(res.Body, 16*int64(len(text))+4096)).Decode(&answer)
	return int64(len(answer.Tokens))
}
