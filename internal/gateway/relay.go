package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"

	"infergate/internal/engine"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
)

// relayBuffer is how much of an answer is read at once. A caller that reads slowly slows the engine.
const relayBuffer = 16 << 10

var (
	relayBuffers = sync.Pool{New: func() any { return new([relayBuffer]byte) }}

	errUnfinished = errors.New("its stream closed before the last event")
)

// relay is the delivery of inference answers. It passes one to the sink as it comes.
func relay(ctx context.Context, a *attempt, res *http.Response, out *output) error {
	if a.upstream.Replica().Revision.Known && res.StatusCode >= http.StatusBadRequest {
		diagnose(res)
	}
	stream, streams := a.reader.(*dialect.Stream)
	if streams { // events may be hidden or added
		res.ContentLength = -1
		res.Header.Del("Content-Length")
	}
	out.begin(a.head(ctx, res))
	err := copyAnswer(ctx, a, res, out)
	if streams && stream.Progress().Whole {
		out.whole = true // callers may hang up at the last event
		return nil
	}
	broken, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	if streams {
		_ = out.write(stream.ErrorEvent(broken, a.req.ID))
		_ = out.sink.Flush()
	}
	out.cut = true
	return ErrCut
}

// copyAnswer returns a *refusal.Error if the replica breaks off.
func copyAnswer(ctx context.Context, a *attempt, res *http.Response, out *output) error {
	buffer := relayBuffers.Get().(*[relayBuffer]byte)
	defer relayBuffers.Put(buffer)
	for flush := !imminent(res); ; flush = true {
		if flush {
			if err := out.sink.Flush(); err != nil {
				return err
			}
		}
		n, readErr := res.Body.Read(buffer[:])
		err := out.write(a.feed(buffer[:n]))
		switch {
		case readErr == io.EOF:
			return endAnswer(ctx, a, out, err)
		case err != nil:
			return err
		case readErr != nil:
			return a.explain(ctx, readErr)
		}
	}
}

// endAnswer has the reader see the end even after a failed write, as the answer's usage is known then.
func endAnswer(ctx context.Context, a *attempt, out *output, writeErr error) error {
	if err := errors.Join(writeErr, out.write(a.reader.End())); err != nil {
		return err
	}
	if p := a.reader.Progress(); !p.Whole && !p.Failed {
		return a.explain(ctx, errUnfinished)
	}
	out.whole = true
	return nil
}

// imminent reports whether an answer's first piece is about to come, and can share a packet with the headers.
func imminent(res *http.Response) bool {
	body, ok := res.Body.(interface{ Buffered() int })
	return res.ContentLength >= 0 || ok && body.Buffered() > 0
}

// diagnose puts the cause and the fix of a usual failure ahead of the engine's own words, in an error answer.
func diagnose(res *http.Response) {
	if res.ContentLength <= 0 || res.ContentLength > relayBuffer {
		return
	}
	// If the read fails, the relay meets that failure again after the bytes that did come.
	data, err := io.ReadAll(res.Body)
	if err == nil {
		data = dialect.PrefixError(data, engine.DiagnoseRefusal)
		res.ContentLength = int64(len(data))
		res.Header.Set("Content-Length", strconv.Itoa(len(data)))
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(data), res.Body), res.Body}
}
