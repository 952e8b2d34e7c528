package model

import (
	"fmt"
	"strings"
	"time"

	"infergate/ent"
	"infergate/internal/fault"
)

// AccessToken lets its bearer call one deployment.
type AccessToken struct {
	*ent.AccessToken
	Cohort *Cohort[ent.AccessToken]
}

// CreateAccessTokenPayload has a token's text, this once.
type CreateAccessTokenPayload struct {
	AccessTokenPayload
	Token string
}

// AccessTokenPayload is what updateAccessToken returns.
type AccessTokenPayload struct {
	AccessToken *AccessToken
	Warnings    []fault.Warning
}

// Capture is a RequestCapture.
type Capture struct{ *ent.Capture }

func (c *Capture) ReceivedAt() time.Time { return c.CreatedAt }
func (c *Capture) RequestBody() *string  { return text(c.Capture.RequestBody) }
func (c *Capture) ResponseBody() *string { return text(c.Capture.ResponseBody) }

// text returns a body as JSON can carry it. A body may be audio, or cut within a character.
func text(body *[]byte) *string {
	if body == nil {
		return nil
	}
	return new(strings.ToValidUTF8(string(*body), "\uFFFD"))
}

// Batch is one of /v1/batches.
type Batch struct {
	*ent.Batch
	Cohort *Cohort[ent.Batch]
}

func (b *Batch) Status() string { return string(b.Batch.Status) }

func (b *Batch) StatusMessage() *string {
	switch {
	case len(b.Problems) == 0:
		return nil
	case b.Problems[0].Line != nil:
		return new(fmt.Sprintf("Line %d: %s", *b.Problems[0].Line, b.Problems[0].Message))
	}
	return &b.Problems[0].Message
}
