package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/lib/pq"
)

const (
	connectTimeout = 5 * time.Second
	// claimTimeout is how long PostgreSQL may take to answer a ping, and systemTimeout any other statement of the
	// server's own. A connection that is silent for longer is taken for frozen.
	claimTimeout  = 5 * time.Second
	systemTimeout = 9 * time.Second
	// cancelGrace is how long a backend has to stop a query that is past its time.
	cancelGrace = 2 * time.Second
)

func openPostgres(sockets *sockets, queryTimeout time.Duration) (pools, error) {
	config, err := pq.NewConfig(sockets.url)
	if err != nil {
		// The parser's error may repeat the password.
		return pools{}, errors.New("the database URL cannot be read; write it as postgres://user:password@host:5432/name?sslmode=require")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	open := func(silence time.Duration, setup string) *sql.DB {
		connector, problem := pq.NewConnectorConfig(config)
		if err = problem; err != nil {
			return nil
		}
		connector.Dialer(dialer{sockets, silence})
		return sql.OpenDB(preparingConnector{connector, setup})
	}
	// PostgreSQL stops a caller's query by itself too, in case the request to cancel it is lost.
	p := pools{
		callers: open(queryTimeout+cancelGrace, fmt.Sprintf("SET statement_timeout = %d", (queryTimeout+cancelGrace/2).Milliseconds())),
		system:  open(systemTimeout, ""), writes: open(systemTimeout, ""), migrations: open(0, ""), claims: open(claimTimeout, ""),
	}
	if err != nil {
		return pools{}, fmt.Errorf("set up the database: %w", err)
	}
	setSize(p.writes, writeConnections)
	p.migrations.SetMaxIdleConns(0)
	return p, nil
}

// Listener returns a listener for PostgreSQL's notices, which connects by itself.
func (s *Store) Listener() *pq.Listener {
	return pq.NewDialListener(dialer{sockets: s.sockets}, s.sockets.url, 100*time.Millisecond, 2*time.Second, nil)
}

// Reconnect closes every connection to PostgreSQL. What waits on one fails, and what comes next opens a new one.
func (s *Store) Reconnect() {
	s.sockets.open.Range(func(socket, _ any) bool {
		_ = socket.(net.Conn).Close()
		return true
	})
}

// sockets are the connections to PostgreSQL. The driver cannot give up on a backend that is frozen, or on a network
// that drops all packets: it asks the backend to cancel, and waits on. So that is done here, beneath it.
type sockets struct {
	url string
	// open has each *socket as a key.
	open sync.Map
}

func newSockets(url string) *sockets { return &sockets{url: url} }

// dialer makes sockets that fail when the other end is silent for too long. With no such time, they never do.
type dialer struct {
	sockets *sockets
	silence time.Duration
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, connectTimeout)
}

func (d dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, dialer: d}
	d.sockets.open.Store(s, nil)
	return s, nil
}

type socket struct {
	net.Conn
	dialer dialer
}

func (s *socket) Read(p []byte) (int, error)  { s.extendDeadline(); return s.Conn.Read(p) }
func (s *socket) Write(p []byte) (int, error) { s.extendDeadline(); return s.Conn.Write(p) }

func (s *socket) extendDeadline() {
	if s.dialer.silence > 0 {
		_ = s.SetDeadline(time.Now().Add(s.dialer.silence))
	}
}

func (s *socket) Close() error {
	s.dialer.sockets.open.Delete(s)
	return s.Conn.Close()
}
