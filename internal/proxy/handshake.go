package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"infergate/internal/proxy/openai"
)

const (
	// maxPrefillAnswer allows for the block IDs of a very long prompt.
	maxPrefillAnswer = 16 << 20
	// prefillGrace is how long SGLang's prefill may go on after decode has answered in full.
	prefillGrace = 30 * time.Second
)

// sendInTurn does vLLM's handshake: prefill is asked for one token, and decode gets the client's request
// with what prefill said of its cache.
func (c *call) sendInTurn(ctx context.Context, edits []openai.Edit) (*http.Response, error) {
	res, err := c.send(ctx, c.prefill, c.outgoing(withEdits(edits, c.body.object.PrefillOnly(c.path)...)))
	if err != nil || res.StatusCode != http.StatusOK {
		return res, err
	}
	data, err := io.ReadAll(io.LimitReader(res.Body, maxPrefillAnswer))
	res.Body.Close()
	if err != nil {
		return nil, err
	}
	answer, err := openai.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("the answer of prefill replica %s %w", c.prefill.ID, err)
	}
	if answer.Object(openai.TransferField).Valid() {
		edits = withEdits(edits, openai.Edit{Name: openai.TransferField, Value: answer.Raw(openai.TransferField)})
	}

	// Prefill has run and is not asked again, but any decode replica of its revision can fetch from it.
	want := c.want
	want.Revision = c.prefill.Revision.Number
	for data := c.outgoing(edits); ; {
		if res, err = c.send(ctx, c.lease, data); !errors.Is(err, errUnreached) {
			return res, err
		}
		want.Not = c.want.Not
		other := c.pool.Acquire(want)
		if other == nil {
			return nil, c.unavailable(c.pool.View().Deployment)
		}
		c.lease = other
	}
}

// leg is how one side of SGLang's handshake was answered.
type leg struct {
	res *http.Response
	err error
}

// sendAtOnce does SGLang's handshake: both replicas get the same request, which names a room on the prefill
// replica. Each waits there for the other, so when one fails the other is called off.
func (c *call) sendAtOnce(ctx context.Context, edits []openai.Edit) (*http.Response, error) {
	host, servingPort, _ := net.SplitHostPort(c.prefill.Address)
	port := c.prefill.Revision.BootstrapPort
	if port == 0 {
		port, _ = strconv.Atoi(servingPort)
	}
	room, err := c.body.object.Bootstrap(host, port)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "batch_too_large", "The request %v.", err)
	}
	data := c.outgoing(withEdits(edits, room...))

	decodeCtx, stopDecode := context.WithCancel(ctx)
	prefillCtx, stopPrefill := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stopPrefill)
	prefill, request, failure := c.prefill, c.request(prefillCtx, c.prefill, data), make(chan leg, 1)
	go func() {
		defer stopPrefill()
		defer close(failure)
		if failed := runPrefill(prefill.Transport, request); failed != nil {
			failure <- *failed
			stopDecode()
		}
	}()

	res, err := c.send(decodeCtx, c.lease, data)
	if err == nil && res.StatusCode == http.StatusOK {
		// Decode may send its headers before it has met prefill. Nothing is promised to the client until it has.
		if err = awaitBody(res); err == nil {
			res.Body = &atEOF{res.Body, func() {
				detach()
				time.AfterFunc(prefillGrace, stopPrefill)
			}}
			return res, nil
		}
		res.Body.Close()
	}
	calledOff := decodeCtx.Err() != nil && ctx.Err() == nil
	stopPrefill()
	if !calledOff {
		return res, err
	}
	if err == nil {
		res.Body.Close()
	}
	failed := <-failure
	if failed.err != nil {
		return nil, c.undelivered(ctx, c.prefill, failed.err)
	}
	return failed.res, nil
}

// runPrefill returns nil if prefill went well or was called off. Only its failures matter to the client.
func runPrefill(transport http.RoundTripper, req *http.Request) *leg {
	res, err := transport.RoundTrip(req)
	if err == nil {
		defer res.Body.Close()
		if res.StatusCode != http.StatusOK {
			data, _ := io.ReadAll(io.LimitReader(res.Body, smallBody))
			res.Body = io.NopCloser(bytes.NewReader(data))
			return &leg{res: res}
		}
		_, _ = io.Copy(io.Discard, res.Body)
	}
	if err == nil || req.Context().Err() != nil {
		return nil
	}
	return &leg{err: err}
}

// awaitBody waits for the first byte of an answer, and leaves it to be read.
func awaitBody(res *http.Response) error {
	body := bufio.NewReaderSize(res.Body, 1)
	if _, err := body.Peek(1); err != nil && err != io.EOF {
		return err
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{body, res.Body}
	return nil
}

// atEOF calls a function when a body has been read to its end.
type atEOF struct {
	io.ReadCloser
	call func()
}

func (a *atEOF) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	if err == io.EOF {
		a.call()
	}
	return n, err
}
