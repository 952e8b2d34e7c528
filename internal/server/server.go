// Package server puts Infergate's parts together, serves them over HTTP, and takes them apart again in an
// order that loses no request.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"infergate/internal/config"
)

// Options are what a server takes from the process around it.
type Options struct {
	Version string
	Log     *slog.Logger
	// Terminal, if not nil, is told the link that signs a browser in. That holds the admin key, so
	// it never goes to a log.
	Terminal io.Writer
	// Hurry ends the wait for running requests, once the server is shutting down.
	Hurry context.Context
}

// Run serves until ctx ends, and then until the running requests have.
func Run(ctx context.Context, c config.Config, o Options) (err error) {
	dir, err := openDataDir(c.DataDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	space := &disk{dir: c.DataDir, log: o.Log, low: true} // a start on a full disk needs the reserve at once
	space.check()
	if err := dir.loadKeys(&c); err != nil {
		return err
	}

	api, err := listen("listen", c.Listen, c.Limits, o.Log)
	if err != nil {
		return err
	}
	defer api.close()
	localURL := api.url()
	if c.TLSCert != "" {
		if err := api.useTLS(c.TLSCert, c.TLSKey, o.Log); err != nil {
			return err
		}
		// The certificate is for the public name.
		localURL = cmp.Or(c.PublicURL, api.url())
	}
	c.PublicURL = cmp.Or(c.PublicURL, api.url())

	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	p := &parts{config: c, log: o.Log, fail: fail, disk: space}
	defer func() { err = errors.Join(err, p.stop()) }()
	if err := p.start(serving); err != nil {
		return unlessInterrupted(ctx, cmp.Or(context.Cause(serving), err))
	}

	bodies := &uploads{
		stall: time.Duration(c.Limits.UploadStallSeconds) * time.Second, closing: serving, open: p.open, pace: p.pace, running: map[*upload]struct{}{},
	}
	p.run(bodies.run)
	metrics := p.metrics(o.Version)
	if c.MetricsListen != "" {
		open, err := listen("metrics-listen", c.MetricsListen, c.Limits, o.Log)
		if err != nil {
			return err
		}
		defer open.close()
		open.serve(bodies.guard(metricsRoutes(metrics)), fail)
		o.Log.Info("serving metrics", "url", open.url()+"/metrics")
	}
	api.serve(bodies.guard(p.routes(metrics, serving.Done())), fail)
	defer api.close()
	if err := dir.write(config.URLFile, localURL); err != nil {
		o.Log.Warn("the command line will need --url to find this server", "error", err)
	}
	o.Log.Info("serving", "version", o.Version, "url", c.PublicURL, "playground", c.PublicURL+playgroundPath, "data-dir", c.DataDir)
	if o.Terminal != nil {
		greet(o.Terminal, localURL, c.AdminKey)
	}

	<-serving.Done()
	o.Log.Info("shutting down", "requests", api.running.Load(), "timeout", c.ShutdownTimeout)
	p.peers.Resign()
	hurry := cmp.Or(o.Hurry, context.Background())
	select {
	case <-time.After(c.ShutdownDelay):
	case <-hurry.Done():
	}
	grace, cancel := context.WithTimeout(hurry, c.ShutdownTimeout)
	defer cancel()
	if left := api.drain(grace); left > 0 {
		o.Log.Warn("cutting the requests that still run", "requests", left)
	}
	return unlessInterrupted(ctx, context.Cause(serving))
}

// unlessInterrupted drops an error that only comes of being asked to stop.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

// NewLog returns the log that the settings ask for.
func NewLog(w io.Writer, c config.Config) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // config has checked it
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
