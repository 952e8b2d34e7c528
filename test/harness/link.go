package harness

import (
	"cmp"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link carries connections to a PostgreSQL server that other tests share, so that one test can lose it.
type Link struct {
	// URL reaches the database through the link.
	URL string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewLink returns a link to the database at a URL.
func NewLink(t testing.TB, database string) *Link {
	t.Helper()
	address, err := url.Parse(database)
	require.NoError(t, err)
	network, server := "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "5432"))
	if query := address.Query(); strings.HasPrefix(query.Get("host"), "/") {
		network, server = "unix", query.Get("host")+"/.s.PGSQL."+cmp.Or(query.Get("port"), "5432")
		query.Del("host")
		query.Del("port")
		address.RawQuery = query.Encode()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address.Host = listener.Addr().String()
	l := &Link{URL: address.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client, network, server)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		l.Cut(true)
	})
	return l
}

func (l *Link) carry(client net.Conn, network, address string) {
	defer client.Close()
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	l.mu.Lock()
	cut := l.cut
	l.conns = append(l.conns, client)
	l.mu.Unlock()
	if cut {
		return
	}
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	_, _ = io.Copy(server, client)
}

// Cut ends every connection and each new one, as a server that has stopped does, until it is called with false.
func (l *Link) Cut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = cut
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
}
