package platform

import (
	"net"
	"net/http"
	"time"
)

// DirectTransport returns a transport that dials replicas at their own addresses. It uses no proxy from
// the environment, asks for no compression, and waits for an answer for as long as an engine takes.
func DirectTransport() *http.Transport {
	return &http.Transport{
		// The address of a pod that has gone swallows packets, and the request should move on.
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 512,
		// Engines close idle connections after 5 s. A request that crosses such a close cannot be retried.
		IdleConnTimeout: 4 * time.Second,
	}
}
