package server

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// idleConnections bounds the connections that have no request under way, and so no caller to be counted for. Past the
// limit, it closes the oldest of those that have sent a request, or of those that have not, whichever are more.
type idleConnections struct {
	limit int

	mu           sync.Mutex
	unused, used list.List
	places       map[net.Conn]*list.Element
}

// track is an http.Server's ConnState.
func (c *idleConnections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(conn)
	switch state {
	case http.StateNew:
		if len(c.places) >= c.limit {
			longer := &c.used
			if c.unused.Len() > c.used.Len() {
				longer = &c.unused
			}
			oldest := longer.Front().Value.(net.Conn)
			c.forget(oldest)
			go oldest.Close() // with TLS, that writes
		}
		c.places[conn] = c.unused.PushBack(conn)
	case http.StateIdle:
		c.places[conn] = c.used.PushBack(conn)
	}
}

func (c *idleConnections) forget(conn net.Conn) {
	if place := c.places[conn]; place != nil {
		c.unused.Remove(place) // only the list that has it does anything
		c.used.Remove(place)
		delete(c.places, conn)
	}
}
