package server

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"infergate/internal/config"
)

// endpoint is an address that is bound, and later served.
type endpoint struct {
	listener net.Listener
	server   http.Server
	secure   bool
	// running also counts the WebSockets that http.Server has handed over and forgotten.
	running atomic.Int64
	cut     context.CancelFunc
}

// listen binds the address of the setting with this name.
func listen(setting, address string, limits config.Limits, log *slog.Logger) (*endpoint, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another program is listening on %s; choose another address with --%s", address, setting)
	} else if err != nil {
		return nil, fmt.Errorf("--%s: %w", setting, err)
	}
	base, cut := context.WithCancel(context.Background())
	// There is no timeout for reading or writing as a whole, since an answer can take an hour.
	return &endpoint{listener: listener, cut: cut, server: http.Server{
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    int(limits.HeaderBytes),
		ConnState:         (&idleConnections{limit: limits.IdleConnections, places: map[net.Conn]*list.Element{}}).track,
		IdleTimeout:       15 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return base },
	}}, nil
}

// url is how programs on this machine reach the endpoint.
func (e *endpoint) url() string {
	address := e.listener.Addr().(*net.TCPAddr)
	scheme, host := "http", address.IP.String()
	if e.secure {
		scheme = "https"
	}
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// serve answers requests in the background, and calls fail if it cannot go on.
func (e *endpoint) serve(handler http.Handler, fail func(error)) {
	e.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.running.Add(1)
		defer e.running.Add(-1)
		handler.ServeHTTP(w, r)
	})
	serve := e.server.Serve
	if e.secure {
		serve = func(l net.Listener) error { return e.server.ServeTLS(l, "", "") }
	}
	go func() {
		if err := serve(e.listener); !errors.Is(err, http.ErrServerClosed) {
			fail(fmt.Errorf("serve %s: %w", e.listener.Addr(), err))
		}
	}()
}

// drain takes no more requests, and waits for the running ones until ctx ends. It returns how many are left.
func (e *endpoint) drain(ctx context.Context) int64 {
	_ = e.server.Shutdown(ctx)
	e.awaitIdle(ctx)
	return e.running.Load()
}

func (e *endpoint) awaitIdle(ctx context.Context) {
	for e.running.Load() > 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// close cuts every request, and gives each a moment to be counted.
func (e *endpoint) close() {
	e.cut()
	_ = e.server.Close()
	_ = e.listener.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	e.awaitIdle(ctx)
}
