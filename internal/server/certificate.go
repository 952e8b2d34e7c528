package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// certificate is a key pair that is read again now and then, since certificates are renewed in place.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu   sync.Mutex
	pair *tls.Certificate
	read time.Time
}

const certificateLifetime = 2 * time.Second

func (e *endpoint) useTLS(certFile, keyFile string, log *slog.Logger) error {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	if _, err := c.get(nil); err != nil {
		return fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	e.secure = true
	e.server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < certificateLifetime {
		return c.pair, nil
	}
	c.read = time.Now()
	switch pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile); {
	case err == nil:
		c.pair = &pair
	case c.pair == nil:
		return nil, err
	default:
		c.log.Warn("keeping the certificate, as its files cannot be read", "error", err)
	}
	return c.pair, nil
}
