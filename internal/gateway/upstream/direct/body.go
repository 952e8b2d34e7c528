package direct

import (
	"context"
	"io"
	"net/http"
)

// body gives its connection back once it has been read to the end, and otherwise closes it.
type body struct {
	from      io.Reader
	ctx       context.Context
	stop      func() bool
	transport *Transport
	conn      *conn
	reusable  bool
	err       error
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.from.Read(p)
	if err == io.EOF {
		b.end(err, b.reusable)
	} else if err != nil {
		b.end(cause(b.ctx, err), false)
	}
	return n, b.err
}

// Buffered returns how many bytes have come but have not been read.
func (b *body) Buffered() int {
	if b.err != nil {
		return 0
	}
	return b.conn.reader.Buffered()
}

// Close must not be called during a Read. To interrupt one, cancel the request's context.
func (b *body) Close() error {
	if b.err == nil {
		b.end(http.ErrBodyReadAfterClose, false)
	}
	return nil
}

func (b *body) end(err error, reuse bool) {
	if b.err = err; b.stop() && reuse {
		b.transport.keep(b.conn)
	} else {
		b.conn.close()
	}
}
