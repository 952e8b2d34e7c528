package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"infergate/internal/proxy/openai"
	"infergate/internal/traffic"
)

// relayBuffer is all that is held of an answer. A client that reads slowly slows the engine instead.
const relayBuffer = 16 << 10

var relayBuffers = sync.Pool{New: func() any { return new([relayBuffer]byte) }}

// relay passes an answer to the client as it comes, and reads its usage on the way.
func (c *call) relay(ctx context.Context, res *http.Response, hideUsage bool) error {
	if c.lease.Revision.Known && res.StatusCode >= http.StatusBadRequest {
		diagnose(res)
	}
	c.copyResponseHeader(res.Header)
	if res.StatusCode == http.StatusSwitchingProtocols {
		return c.tunnel(ctx, res)
	}
	if !strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") || res.Header["Content-Encoding"] != nil {
		return c.relayPlain(ctx, res)
	}

	c.w.Header()["X-Accel-Buffering"] = no
	delete(c.w.Header(), "Content-Length")
	res.ContentLength = -1
	events := openai.Events{HideUsage: hideUsage}
	err := c.copyBody(ctx, res, events.Feed)
	if rest := events.Rest(); err == nil && len(rest) > 0 {
		err = c.write(rest)
	}
	c.count(events.Usage)
	if c.guessedTokens = events.Events; events.Failed {
		c.sample.Outcome = traffic.Failed
	}
	if events.Done {
		return nil
	}
	if broken, ok := errors.AsType[*openai.Error](err); ok {
		// The first newlines end whatever event was under way.
		_ = c.write(fmt.Appendf(nil, "\n\ndata: %s\n", broken.Body()))
		_ = http.NewResponseController(c.w).Flush()
		return errCut
	}
	return err
}

func (c *call) relayPlain(ctx context.Context, res *http.Response) error {
	var answer openai.Plain
	inference := c.byModel() || c.endpoint.method == http.MethodPost
	var usage openai.Usage
	var size int64
	err := c.copyBody(ctx, res, func(p []byte) []byte {
		if size += int64(len(p)); inference && int64(len(p)) == res.ContentLength {
			usage = openai.UsageOf(p) // most answers come in one piece, and need no copy
		} else if inference {
			answer.Feed(p)
		}
		return p
	})
	c.count(cmp.Or(usage, answer.Usage()))
	c.guessedTokens = size / bytesPerToken
	if _, broken := errors.AsType[*openai.Error](err); broken {
		return errCut
	}
	return err
}

func (c *call) count(u openai.Usage) {
	c.sample.PromptTokens, c.sample.CachedTokens, c.sample.CompletionTokens = u.Prompt, u.Cached, u.Completion
}

// copyBody sends the status, and then what filter makes of each piece of the body. If the replica breaks
// off, the error is an *openai.Error.
func (c *call) copyBody(ctx context.Context, res *http.Response, filter func([]byte) []byte) error {
	buffer := relayBuffers.Get().(*[relayBuffer]byte)
	defer relayBuffers.Put(buffer)
	control := http.NewResponseController(c.w)
	c.writeHeader(res.StatusCode)
	// A client that stops reading is given up with the request, but may still be told why.
	if deadline, ok := ctx.Deadline(); ok && (res.ContentLength < 0 || res.ContentLength > relayBuffer) {
		_ = control.SetWriteDeadline(deadline.Add(time.Second))
	}
	for flush, first := !imminent(res), true; ; flush = true {
		if flush {
			if err := control.Flush(); err != nil {
				return err
			}
		}
		n, err := res.Body.Read(buffer[:])
		if n > 0 && first {
			first = false
			c.firstByte()
		}
		if err := c.write(filter(buffer[:n])); err != nil && n > 0 {
			return err
		}
		if err == io.EOF {
			for name, values := range res.Trailer {
				c.w.Header()[http.TrailerPrefix+name] = values
			}
			return nil
		}
		if err != nil {
			return c.explain(ctx, err)
		}
	}
}

// imminent reports whether an answer's first piece is about to come, and can share a packet with the headers.
func imminent(res *http.Response) bool {
	body, ok := res.Body.(interface{ Buffered() int })
	return res.ContentLength >= 0 || ok && body.Buffered() > 0
}

func (c *call) firstByte() {
	if c.status < http.StatusMultipleChoices && c.endpoint.method != http.MethodGet {
		c.sample.FirstToken = time.Since(c.sent)
	}
	// Decode has fetched its cache by now, so a long answer need not keep the prefill replica from draining.
	c.prefill.Release()
}

// tunnel joins the client to a replica that has accepted its WebSocket, until either closes it.
func (c *call) tunnel(ctx context.Context, res *http.Response) error {
	replica, ok := res.Body.(io.ReadWriteCloser)
	if !ok || !wantsWebSocket(c.r.Header) {
		clear(c.w.Header())
		return c.explain(ctx, errors.New("it switched protocols unasked"))
	}
	client, buffered, err := http.NewResponseController(c.w).Hijack()
	if err != nil {
		clear(c.w.Header())
		return refusal(http.StatusHTTPVersionNotSupported, "websocket_unsupported", "A WebSocket needs HTTP/1.1.")
	}
	defer client.Close()
	c.writeHeader(res.StatusCode)
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n")
	_ = c.w.Header().Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	if err := buffered.Flush(); err != nil {
		return err
	}

	ended := make(chan struct{}, 2)
	pipe := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		ended <- struct{}{}
	}
	go pipe(replica, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), client))
	go pipe(client, replica)
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}
