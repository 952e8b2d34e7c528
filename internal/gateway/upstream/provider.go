package upstream

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
)

const (
	// hopsHeader counts the gateways that have passed a request to a provider. Two that fall back to each other would
	// otherwise do so for ever.
	hopsHeader = "X-Infergate-Hops"
	mostHops   = 3

	maxProviderError = 16 << 10
	connectTimeout   = 5 * time.Second
)

// Only these headers pass, so that no credential or cookie reaches a provider, and nothing of its account a caller.
var (
	toProvider   = []string{"Content-Type", "Accept", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "X-Request-Id", "Traceparent"}
	fromProvider = []string{"Content-Type", "Content-Length", "Content-Encoding", "Cache-Control", "Retry-After"}
)

// providers is used without an http.Client, and so follows no redirect.
var providers = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
	TLSHandshakeTimeout: connectTimeout,
	ForceAttemptHTTP2:   true,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	DisableCompression:  true,
	MaxIdleConnsPerHost: 512,
	IdleConnTimeout:     50 * time.Second,
}

// provider sends a call to a provider's model.
type provider struct {
	call    *Call
	to      *catalog.Provider
	replica balance.Replica
}

// SuitsProviders reports whether a request is one that providers are sent.
func SuitsProviders(route dialect.Route, header http.Header) bool {
	return route.Standard && route.Inference() && hops(header) < mostHops
}

func hops(header http.Header) int {
	n, _ := strconv.Atoi(header.Get(hopsHeader))
	return max(0, n)
}

// checkPriced refuses the fields by which a provider would do more, or dearer, work than the request is charged for.
func (c *Call) checkPriced() error {
	field, request := "", c.Body.Object
	switch tier := request.String("service_tier"); {
	case request.True("background"):
		field = "background"
	case request.Raw("models") != nil:
		field = "models"
	case tier == "priority" || tier == "scale":
		field = "service_tier"
	default:
		return nil
	}
	return refusal.New(http.StatusBadRequest, "field_unsupported", "A provider is to answer, and its cost cannot be known with %s. Leave that field out.", field)
}

// ToProvider needs no lease, as a provider has no places to count.
func ToProvider(target catalog.Target, call *Call) Upstream {
	revision := &balance.Revision{Provider: true, Known: true, ServedName: target.Model}
	return &provider{call: call, to: target.Provider, replica: balance.Replica{ID: target.Provider.ID, Revision: revision}}
}

func (p *provider) Replica() *balance.Replica { return &p.replica }
func (p *provider) Lease() *balance.Lease     { return nil }
func (p *provider) OnFrozen(func(error))      {}
func (p *provider) Started()                  {}
func (p *provider) Release()                  {}

func (p *provider) Send(ctx context.Context) (*http.Response, error) {
	var connected atomic.Bool
	res, err := providers.RoundTrip(p.request(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err != nil {
		if !connected.Load() && ctx.Err() == nil {
			err = &Unreached{Cause: err}
		}
		return nil, err
	}
	if res.Header = only(res.Header, fromProvider); res.StatusCode >= http.StatusMultipleChoices {
		err = p.hideKey(res)
	}
	return res, err
}

func (p *provider) request(ctx context.Context) *http.Request {
	c, header := p.call, only(p.call.Header, toProvider)
	header.Set("User-Agent", "infergate")
	header.Set(hopsHeader, strconv.Itoa(hops(c.Header)+1))
	if !c.Route.Form {
		header.Set("Content-Type", "application/json")
	}
	if c.Route.Dialect == dialect.Messages {
		header.Set("Anthropic-Version", cmp.Or(header.Get("Anthropic-Version"), "2023-06-01"))
	}
	if key := p.to.Key; key != "" && p.to.KeyHeader == "Authorization" {
		header.Set("Authorization", "Bearer "+key)
	} else if key != "" {
		header.Set(p.to.KeyHeader, key)
	}
	body := c.body(p.replica.Revision)
	req := http.Request{
		Method: http.MethodPost, URL: p.to.BaseURL.JoinPath(strings.TrimPrefix(c.Route.Path, "/v1")), Header: header,
		Body: readerOf(body), GetBody: func() (io.ReadCloser, error) { return readerOf(body), nil },
	}
	req.URL.Path = "/" + strings.TrimPrefix(req.URL.Path, "/") // JoinPath keeps an empty path relative
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	return req.WithContext(ctx)
}

// hideKey takes the provider's key out of an error answer, which may quote the request.
func (p *provider) hideKey(res *http.Response) error {
	defer res.Body.Close()
	data, err := io.ReadAll(io.LimitReader(res.Body, int64(maxProviderError+len(p.to.Key))))
	if p.to.Key != "" {
		data = bytes.ReplaceAll(data, []byte(p.to.Key), bytes.Repeat([]byte("*"), len(p.to.Key)))
	}
	data = data[:min(len(data), maxProviderError)]
	res.Body, res.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	res.Header.Set("Content-Length", strconv.Itoa(len(data)))
	return err
}

func only(header http.Header, names []string) http.Header {
	kept := make(http.Header, len(names))
	for _, name := range names {
		if values := header[name]; values != nil {
			kept[name] = values
		}
	}
	return kept
}
