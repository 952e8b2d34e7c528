package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
)

const (
	// maxPrefillAnswer allows for the block IDs of a very long prompt.
	maxPrefillAnswer = 16 << 20
	maxPrefillError  = 1 << 20
	// prefillGrace is how long a prefill replica may go on after decode has answered in full.
	prefillGrace = 30 * time.Second
)

// pair sends a call to a prefill and a decode replica of one revision, by its engine's handshake.
type pair struct {
	prefill, decode single
	// pool and want give another decode replica.
	pool *balance.Pool
	want balance.Want
	// blamed is the lease of the leg on which the outcome depends.
	blamed *balance.Lease
	// frozen is that of a leg that has frozen, whichever that is.
	frozen  atomic.Pointer[balance.Lease]
	callOff func(error)
}

func (p *pair) Send(ctx context.Context) (*http.Response, error) {
	if p.Replica().Revision.Handshake.Meet != nil {
		return p.sendAtOnce(ctx)
	}
	return p.sendInTurn(ctx)
}

func (p *pair) Replica() *balance.Replica { return p.decode.Replica() }

func (p *pair) Lease() *balance.Lease { return cmp.Or(p.frozen.Load(), p.blamed) }

func (p *pair) OnFrozen(callOff func(error)) {
	p.callOff = callOff
	p.watch(p.prefill.lease)
	p.watch(p.decode.lease)
}

func (p *pair) watch(lease *balance.Lease) {
	lease.OnFrozen(func(cause error) {
		p.frozen.Store(lease)
		p.callOff(cause)
	})
}

// Started lets the prefill replica drain during a long answer, as decode has fetched its cache by now.
func (p *pair) Started() {
	if p.blamed != p.prefill.lease {
		p.prefill.lease.Succeeded()
	}
	p.prefill.Release()
}

func (p *pair) Release() {
	p.prefill.Release()
	p.decode.Release()
}

// sendInTurn asks prefill first, and then gives decode the call with what prefill said of its cache.
func (p *pair) sendInTurn(ctx context.Context) (*http.Response, error) {
	call, revision := p.decode.call, p.Replica().Revision
	p.blamed = p.prefill.lease
	res, err := p.prefill.send(ctx, call.body(revision, revision.Handshake.Prefill(call.Route.Path, call.Body.Object)...))
	if err != nil || res.StatusCode != http.StatusOK {
		return res, err
	}
	data, err := io.ReadAll(io.TeeReader(io.LimitReader(res.Body, maxPrefillAnswer), call.Memory))
	res.Body.Close()
	if err != nil {
		return nil, err
	}
	prefilled, err := rawjson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("the answer of prefill replica %s %w", p.prefill.lease.ID, err)
	}
	return p.sendToAnyDecode(ctx, call.body(revision, revision.Handshake.Decode(prefilled)...))
}

// sendToAnyDecode does not ask prefill again if a decode replica cannot be reached, since any can fetch its cache.
func (p *pair) sendToAnyDecode(ctx context.Context, body [][]byte) (*http.Response, error) {
	var all Unreached
	p.prefill.lease.Heard()
	for {
		p.blamed = p.decode.lease
		res, err := p.decode.send(ctx, body)
		unreached, ok := errors.AsType[*Unreached](err)
		if !ok {
			return res, err
		}
		all.Replicas = append(all.Replicas, unreached.Replicas...)
		want := p.want
		want.Exclude = slices.Concat(want.Exclude, all.Replicas)
		other := p.pool.Acquire(want)
		if other == nil {
			return nil, &all
		}
		if p.decode.lease = other; p.callOff != nil {
			p.watch(other)
		}
	}
}

// prefillFailure is an answer other than 200, or the error that came in its place.
type prefillFailure struct {
	res *http.Response
	err error
}

// sendAtOnce gives both replicas the same call. Each waits for the other, so when one fails the other is called off.
func (p *pair) sendAtOnce(ctx context.Context) (*http.Response, error) {
	p.blamed = p.decode.lease
	body, err := p.meetingBody()
	if err != nil {
		return nil, err
	}
	decodeCtx, stopDecode := context.WithCancel(ctx)
	prefillCtx, stopPrefill := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stopPrefill)
	transport, request, failure := p.prefill.lease.Transport, p.prefill.request(prefillCtx, body), make(chan prefillFailure, 1)
	go func() {
		defer stopPrefill()
		defer close(failure)
		if failed := runPrefill(transport, request); failed != nil {
			failure <- *failed
			stopDecode()
		}
	}()

	res, err := p.decode.send(decodeCtx, body)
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
	p.blamed = p.prefill.lease
	if failed.err != nil {
		return nil, p.prefill.undelivered(ctx, failed.err)
	}
	return failed.res, nil
}

// meetingBody returns the call's body with where the two replicas are to meet.
func (p *pair) meetingBody() ([][]byte, error) {
	call, revision := p.decode.call, p.Replica().Revision
	host, servingPort, _ := net.SplitHostPort(p.prefill.lease.Address)
	port := revision.BootstrapPort
	if port == 0 {
		port, _ = strconv.Atoi(servingPort)
	}
	edits, err := revision.Handshake.Meet(call.Body.Object, host, port)
	if err != nil {
		return nil, refusal.New(http.StatusBadRequest, "batch_too_large", "The request %v.", err)
	}
	return call.body(revision, edits...), nil
}

// runPrefill returns nil if prefill went well or was called off. Only its failures matter to the client.
func runPrefill(transport http.RoundTripper, req *http.Request) *prefillFailure {
	res, err := transport.RoundTrip(req)
	if err == nil {
		defer res.Body.Close()
		if res.StatusCode != http.StatusOK {
			data, _ := io.ReadAll(io.LimitReader(res.Body, maxPrefillError))
			res.Body = io.NopCloser(bytes.NewReader(data))
			return &prefillFailure{res: res}
		}
		_, _ = io.Copy(io.Discard, res.Body)
	}
	if err == nil || req.Context().Err() != nil {
		return nil
	}
	return &prefillFailure{err: err}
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
